"""What the Snakefile needs: the jobs that a config gives, the record, and `verify`."""
