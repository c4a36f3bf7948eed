executor: slurm
jobs: 128
latency-wait: 60
local-cores: 1
