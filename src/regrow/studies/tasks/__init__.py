"""Studies of learners on a task."""
