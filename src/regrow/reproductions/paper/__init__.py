"""*Continual Learning with Delayed Feedback*."""
