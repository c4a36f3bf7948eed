# Every setting, at its published value. Override any of them with `--configfile FILE`, or with
# `--config seed=1 thesis='{runs: 10}'`. Mappings merge; lists are replaced.

seed: 0
results_dir: results
figures_dir: # If empty: figures/, and only for settings that equal the record's.
formats: [png] # Any of png, pdf and svg. With none, only tables are made.
watermark: # Printed on every picture and table.
looks: {} # Names and colours in pictures: {mine: {label: My rule, colour: "#aa3377"}}
cifar10: # The binary archive, or its unpacked folder. If empty, it is downloaded.
mnist: # A folder of its IDX files, gzipped or not. If empty, it is downloaded.
device: cpu # Or cuda.
seeded_networks: false # True takes the record's networks in place of seeding.
runner_up: false # True also runs chapters 5 and 6 at each sweep's second-best steps,
runner_up_runs: 50 # this many times.
verify: sample # Or all.

thesis:
  diversity: # Chapter 3.
    task: { inputs: 5, length: 1000 }
    features: [1, 2, 5, 10]
    similarities: [0, 0.25, 0.5, 0.75, 1]
    grid:
      feature_step: [0, 0.00125, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28, 2.56]
      scaled_output_step: [0.00125, 0.0025, 0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.28]
    runs: 100 # For tuning, and again for evaluation.

  # Chapters 5 and 6.
  task:
    inputs: 7
    target_features: 2
    threshold: 0.6 # The share of bits that must match for a target unit to fire.
    subtasks: 4000
    length: 15000
    window: 1000 # A subtask's final error is over this many samples.
    length_spread: 0 # 0.5 draws lengths from half to one and a half times `length`.
  activations: [logistic, tanh, relu, softsign]
  features: [15, 40]
  grid:
    feature_step: [0, 0.0015625, 0.003125, 0.00625, 0.0125, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2]
    # The output step times the number of features.
    scaled_output_step: [0.00625, 0.0125, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2]
  tuning: { subtasks: 30, runs: 20, last: 1 } # Scored on the last subtask's final error.
  # Pins a net's steps, and skips its sweep: {tanh-15: {feature_step: 0.025, output_step: 0.005}}
  steps: {}
  replacement: { rate: 0.0001, age: 0 }
  runs: 50
  curves: [1, 30, 100, 1000, 4000] # Subtasks whose learning curves are kept,
  curve_bin: 50 # in bins of this many samples.

paper:
  dataset: cifar10 # Or digits.
  networks: 8
  seeding: { epochs: 200, step: 0.0001, momentum: 0.9, batch: 64 }
  rule:
    step: 0.00001
    floor: 0.5 # No update below this Bhattacharyya coefficient.
    ceiling: 0.8 # Up to here the step is multiplied by `boost`; above, it is divided.
    boost: 5
    batch: 4
    high_step: 0.0002 # For the claim about steps above the seeding step.
  queue_sizes: [100, 200, 500, 1000, 2000]
  readings_at: [200, 2000] # The queue sizes at which the other readings of the rule run too.
  swapped_queue_size: 5000
  trees:
    depths: [3, 4, 5, 6, 7, 8, 9, 10]
    seeding_shares: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
    shuffles: 10
    floor: 0.5 # A sample is added when its top probability is from here
    ceiling: 0.8 # to here.

# `studies` is a list; ours are in workflow/studies.yaml.
