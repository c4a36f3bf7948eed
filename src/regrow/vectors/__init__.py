"""Vector code, written as Python and compiled by Numba. Read `code` first."""
