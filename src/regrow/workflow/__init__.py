"""What the Snakefile needs: the jobs that a config gives, the record, and `verify`."""

import gc

# Only Snakemake and its jobs import this. Much of their start-up is collecting no garbage.
gc.set_threshold(100_000)
