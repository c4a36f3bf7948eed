"""Reproductions of two works on continual learning: see `discovery` and `feedback`."""
