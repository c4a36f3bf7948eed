# The whole DAG at a toy scale, offline. It shows that things run; its numbers mean little.
results_dir: results/quick
figures_dir: results/quick/figures
watermark: small-scale run

thesis:
  diversity:
    grid: { feature_step: [0.01, 0.04, 0.16], scaled_output_step: [0.01, 0.04, 0.16] }
    runs: 8
  task: { subtasks: 40, length: 1500, window: 100 }
  grid: { feature_step: [0.0125, 0.05, 0.2], scaled_output_step: [0.025, 0.1, 0.4] }
  tuning: { subtasks: 5, runs: 4 }
  runs: 5
  curves: [1, 5, 20, 40]

paper:
  dataset: digits
  networks: 2
  seeding: { epochs: 10, step: 0.01 }
  queue_sizes: [20, 100]
  readings_at: [100]
  swapped_queue_size: 200
  trees: { depths: [4, 8], seeding_shares: [0.3, 0.6, 0.9], shuffles: 2 }

studies:
  - name: small_leaderboard
    task: { name: GCFD, subtasks: 40, length: 5000 }
    nets: { activation: tanh, features: 15 }
    grid: { feature_step: [0.1, 0.4, 1.6], scaled_output_step: [0.05, 0.1, 0.2] }
    methods:
      - { name: bp }
      - { name: l2_init, rule: { name: L2Init, strength: [1e-5, 1e-4, 1e-3] } }
      - { name: regrowth, rule: Regrowth }
    tuning: { subtasks: 10, last: 5, runs: 4 }
    runs: 5
  - { name: small_feedback, data: paper, streams: [clean, sudden], delays: [10, 100] }
