cores: all
keep-going: true # Without CIFAR-10, everything else still finishes.
# A result says what made it, and is whole if it is there. So Snakemake's own notes are not needed.
rerun-triggers: mtime
ignore-incomplete: true
nolock: true # The workflow takes a lock of its own, which a crash cannot leave behind.
scheduler: greedy
force-use-threads: true # A rule only waits for a worker process.
