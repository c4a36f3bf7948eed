"""What both compiled engines use: random draws, and the making of a new feature."""
