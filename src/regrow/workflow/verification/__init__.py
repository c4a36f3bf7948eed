"""Recomputes the record, or a sample of it, and compares."""
