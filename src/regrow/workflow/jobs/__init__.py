"""What a job is, and the plan of all that a config gives."""
