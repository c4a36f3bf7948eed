"""One style, and pictures and tables to files."""
