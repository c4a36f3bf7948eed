"""Data sets and users' files in, arrays out. Nothing here learns."""
