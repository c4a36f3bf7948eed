"""The verdict on every claim of both works."""
