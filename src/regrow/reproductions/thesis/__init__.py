"""*Toward Generate-and-Test Algorithms for Continual Feature Discovery*."""
