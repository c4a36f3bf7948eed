"""What every other folder shares: settings, names, random streams, digests and atomic files."""
