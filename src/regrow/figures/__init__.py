"""Datasets in, pictures and tables out. Nothing here simulates."""
