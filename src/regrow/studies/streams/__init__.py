"""Studies of growing strategies on a stream."""
