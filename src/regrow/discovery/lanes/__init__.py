"""The engine for many small learners: each is one lane of a vector. Read `step` first."""
