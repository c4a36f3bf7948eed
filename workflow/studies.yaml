# Our studies, written as yours would be: docs/studies.md and docs/streams.md explain each key.
# `./run snakemake studies` runs them. A `studies` list in your own config takes their place.

studies:
  - name: leaderboard
    task: { name: GCFD }
    nets: &eight_nets { activation: [logistic, tanh, relu, softsign], features: [15, 40] }
    grid: &steps_and_sizes
      feature_step:
        [0.00009765625, 0.0001953125, 0.000390625, 0.00078125, 0.0015625, 0.003125, 0.00625, 0.0125, 0.025, 0.05,
         0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 51.2, 102.4]
      scaled_output_step: [0.00625, 0.0125, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8]
      deviation: [0.0125, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8]
    methods:
      - { name: bp, steps_from: thesis }
      - { name: bp+rgt, steps_from: thesis, method: RGT }
      - { name: bp+prr, steps_from: thesis, method: PRR }
      - { name: bp }
      - name: bp+rgt
        method:
          name: RGT
          rate: &rates [1e-7, 3e-7, 1e-6, 2e-6, 4e-6, 8e-6, 1.6e-5, 3e-5, 6e-5, 1.2e-4, 2.5e-4, 5e-4, 1e-3, 2e-3, 5e-3, 2e-2]
      - { name: bp+prr, method: { name: PRR, rate: *rates } }
      - &cbp { name: continual_backprop, method: { name: ContinualBackprop, rate: *rates } }
      - &adaptable_cbp { name: adaptable_cbp, method: &adaptable { name: AdaptableContinualBackprop, rate: *rates } }
      - name: redo
        method: { name: ReDo, period: [10, 30, 100, 300, 1000, 3000, 10000, 30000], threshold: [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.6, 0.9] }
      - name: l2
        rule:
          name: L2
          strength: &strengths [3e-8, 1e-7, 3e-7, 1e-6, 2e-6, 4e-6, 8e-6, 1.6e-5, 3e-5, 6e-5, 1.2e-4, 2.5e-4, 5e-4, 1e-3, 2e-3, 4e-3, 8e-3, 1.6e-2, 5e-2]
      - &l2_init { name: l2_init, rule: &to_initial { name: L2Init, strength: *strengths } }
      - &shrink_and_perturb
        name: shrink_and_perturb
        rule: { name: ShrinkAndPerturb, strength: *strengths, noise: [1e-6, 1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 1e-2] }
      - { name: weight_clipping, rule: { name: WeightClipping, bound: [0.5, 1, 2, 3, 5, 8, 12, 20, 32, 50, 80, 128] } }
      - &both { name: adaptable_cbp+l2_init, method: *adaptable, rule: *to_initial }
      - &regrowth
        name: regrowth
        rule: &ours
          name: Regrowth
          strength: &shares [0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 1]
          patience: &patiences [2500, 4000, 6000, 9000, 14000, 22000, 40000, 100000]
      - &regrowth_cbp
        name: regrowth+cbp
        rule: *ours
        method: &fewer_rates { name: AdaptableContinualBackprop, rate: [1e-7, 2e-6, 1.6e-5, 6e-5, 2.5e-4, 1e-3] }
      - &defaults
        name: regrowth_defaults
        rule: Regrowth
        feature_step: [0.003125, 0.0125, 0.05, 0.2, 0.8, 3.2, 12.8, 51.2]
        scaled_output_step: [0.05, 0.2, 0.8, 3.2]
        deviation: 0.1
    tuning:
      scouting: [{ subtasks: 40, budget: 480 }, { subtasks: 300, budget: 96 }]
      subtasks: 2000
      last: 1000
      runs: 1
      budget: 64
    runs: 16
    late_from: 1001

  # The leaders again, on subtasks of 3,000 to 27,000 samples, so that none can win by keeping time.
  - name: random_lengths
    task: { name: GCFD, subtasks: 400, length_spread: 0.8 }
    nets: *eight_nets
    grid: *steps_and_sizes
    methods: [{ name: bp }, *adaptable_cbp, *both, *regrowth, *regrowth_cbp, *defaults]
    tuning: &shorter { scouting: [{ subtasks: 30, budget: 320 }], subtasks: 200, last: 100, runs: 1, budget: 64 }
    runs: 16

  # No change is abrupt: each target fades into the next, over half of a subtask.
  - name: gradual
    task: { name: GCFD, subtasks: 400, fade: 0.5 }
    nets: &two_nets { activation: [tanh, relu], features: 15 }
    grid: *steps_and_sizes
    methods:
      - { name: bp }
      - *both
      - *regrowth
      - *regrowth_cbp
      - &unalert { name: regrowth_unalert, rule: { <<: *ours, alertness: 0 } }
      - *defaults
    measure: mean_error
    tuning: *shorter
    runs: 16

  # Regrowth less one part, or with a tester and a generator. Each is tuned anew.
  - name: ablation
    task: { name: GCFD, subtasks: 400 }
    nets: *two_nets
    grid: *steps_and_sizes
    methods:
      - *regrowth
      - { name: regrowth_no_slide, rule: { <<: *ours, strength: 0 } }
      - { name: regrowth_no_ageing, rule: { <<: *ours, patience: 1e12 } }
      - { name: regrowth_no_surprise, rule: { <<: *ours, proof: 1e12 } }
      - *unalert
      - *regrowth_cbp
      - { <<: *regrowth_cbp, name: regrowth+imprint, generator: Imprint }
      - { <<: *regrowth_cbp, name: regrowth+copy, generator: PerturbedCopy }
    tuning: *shorter
    runs: 16

  # The first three methods are the published ones. Those after them may start from weights of any size.
  - name: slowly_changing
    task: { name: SlowlyChanging, subtasks: 100 }
    nets: &five_features
      { activation: [relu, tanh, identity], features: 5, hidden_bias: true, initialisation: kaiming }
    methods: &for_slow_change
      - { name: step_1e-2, step: 0.01 }
      - { name: step_3e-3, step: 0.003 }
      - { name: step_1e-3, step: 0.001 }
      - <<: &free
          initialisation: normal
          feature_step: [0.0004, 0.0008, 0.0016, 0.003, 0.006, 0.012, 0.025, 0.05, 0.1, 0.2]
          scaled_output_step: [0.003125, 0.00625, 0.0125, 0.025, 0.05, 0.1, 0.2, 0.4]
          deviation: [0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6]
        name: bp
      - { <<: [*free, *cbp] }
      - { <<: [*free, *l2_init] }
      - { <<: [*free, *shrink_and_perturb] }
      - { <<: [*free, *both] }
      - { <<: [*free, *regrowth] }
      - { <<: [*free, *regrowth_cbp] }
      - { name: regrowth_defaults, rule: Regrowth, step: [0.001, 0.002, 0.004, 0.007, 0.01, 0.015, 0.02, 0.04] }
    tuning: { scouting: [{ subtasks: 24, budget: 160 }], subtasks: 100, last: 50, runs: 4, budget: 40 }
    runs: 100
    measure: mean_error
    block: 2
    late_from: 71

  - name: slowly_flipping
    task: { name: SlowlyChanging, subtasks: 300, change: flip }
    nets: *five_features
    methods: *for_slow_change
    tuning: { scouting: [{ subtasks: 40, budget: 120 }], subtasks: 300, last: 150, runs: 4, budget: 32 }
    runs: 100
    measure: mean_error
    block: 4
    late_from: 271

  # The protocol of Dohare et al. 2024. Each method tries nine settings.
  - name: online_mnist
    task: PermutedMNIST
    nets: { activation: relu, features: [[100, 100, 100]], hidden_bias: true, initialisation: kaiming }
    grid: { step: [0.0015, 0.003, 0.006] }
    methods:
      - { name: bp_as_published, step: 0.003 }
      - &bp { name: bp, step: [0.0003, 0.0005, 0.001, 0.0015, 0.002, 0.003, 0.005, 0.01, 0.02] }
      - { name: adam, optimiser: Adam, step: [5e-6, 1e-5, 2e-5, 3e-5, 5e-5, 1e-4, 2e-4, 3e-4, 1e-3] }
      - { name: l2, rule: { name: L2, strength: &weaker [3e-4, 1e-3, 3e-3] } }
      - { name: l2_init, rule: { name: L2Init, strength: *weaker } }
      - name: l2_init_by_layer
        step: 0.003
        rule: { name: L2Init, strength: [1e-3, 3e-3, 1e-2], spread: 0.3, reach: [0.01, 0.05, 0.25] }
      - { name: shrink_and_perturb, rule: { name: ShrinkAndPerturb, strength: *weaker } }
      - { name: continual_backprop, method: { name: ContinualBackprop, rate: [3e-5, 2e-4, 1e-3] } }
      - { name: redo, method: { name: ReDo, threshold: [0.03, 0.1, 0.3] } }
      - { name: selective_reinit, rule: { name: SelectiveReinitialisation, period: [32768, 65536, 262144] } }
      - name: regrowth
        step: [0.00125, 0.0025, 0.005]
        rule: { name: Regrowth, strength: 1, spread: 0.3, reach: [0.01, 0.05, 0.25], patience: 40000 }
      - &deep_defaults { name: regrowth_defaults, rule: Regrowth, step: [0.0025, 0.005, 0.01, 0.02, 0.04] }
    tuning: { subtasks: 16, last: 8, runs: 1, budget: 9 }
    runs: 3
    block: 1
    late_from: 76

  # The protocol of Elsayed and Mahmood 2024; and the same with standardised inputs, for every method.
  - name: input_permuted_mnist
    task: &input_permuted { name: PermutedMNIST, subtasks: 200, length: 5000, centred: true }
    nets:
      { activation: relu, features: [[300, 150]], hidden_bias: true, initialisation: torch, standardise: [false, true] }
    grid: { step: [0.0015, 0.004, 0.01] }
    methods:
      - *bp
      - { name: adam, optimiser: Adam, step: [2e-5, 3e-5, 5e-5, 7e-5, 1e-4, 1.5e-4, 2e-4, 3e-4, 5e-4] }
      - name: adam+cbp
        optimiser: Adam
        step: [1e-4, 3e-4, 1e-3]
        method: { name: ContinualBackprop, rate: [1e-5, 1e-4, 1e-3] }
      - { name: upgd, step: [0.003, 0.01, 0.03], rule: { name: UPGD, strength: [0.003, 0.01, 0.03] } }
      - { name: l2, rule: { name: L2, strength: &stronger [0.003, 0.01, 0.03] } }
      - { name: l2_init, rule: { name: L2Init, strength: *stronger } }
      - { name: shrink_and_perturb, rule: { name: ShrinkAndPerturb, strength: *stronger } }
      - { name: continual_backprop, method: { name: ContinualBackprop, rate: [1e-5, 1e-4, 1e-3] } }
      - { name: selective_reinit, rule: { name: SelectiveReinitialisation, period: [2048, 8192, 32768] } }
      - name: regrowth
        step: [0.002, 0.004, 0.008]
        rule: { name: Regrowth, strength: 1, spread: 0.3, reach: 0.03, patience: [1250, 2500, 5000] }
      - { <<: *deep_defaults, step: [0.001, 0.002, 0.004, 0.008, 0.016] }
    tuning: { subtasks: 20, last: 10, runs: 1, budget: 9 }
    runs: 2
    block: 5
    late_from: 1

  # Its three leaders, with more freedoms and more tuning.
  - name: input_permuted_leaders
    task: *input_permuted
    nets: { activation: relu, features: [[300, 150]], hidden_bias: true, initialisation: torch, standardise: true }
    grid: { step: [0.002, 0.004, 0.008, 0.016, 0.032], standardise_floor: [0.025, 0.1, 0.4, 1.6] }
    methods:
      - { name: l2, rule: { name: L2, strength: &decays [0.0025, 0.005, 0.01, 0.02, 0.04, 0.08] } }
      - { name: l2_init, rule: { name: L2Init, strength: *decays, spread: [0.1, 0.3, 1], reach: [0.003, 0.03, 0.3, 1] } }
      - name: regrowth
        rule: { name: Regrowth, strength: 1, patience: [1250, 2500, 5000], spread: [0.1, 0.3, 1], reach: [0.003, 0.03, 0.3, 1] }
    tuning: { subtasks: 14, last: 6, runs: 1, budget: 40 }
    runs: 3
    block: 5
    late_from: 1
    diagnostics: false

  # A torch model, through `Plastic`: 256 images to memorise in 30 epochs, under ever new labels.
  - name: plastic_cnn
    task: { name: PermutedCIFAR10, subtasks: 30 }
    nets: { model: small_cnn, batch: 32 }
    grid: { optimiser: Adam, step: [1e-3, 3e-3, 1e-2] }
    methods:
      - { name: adam, step: [3e-5, 6e-5, 1e-4, 2e-4, 3e-4, 6e-4, 1e-3, 3e-3, 1e-2] }
      - { name: continual_backprop, method: { name: ContinualBackprop, rate: [1e-3, 3e-3, 1e-2, 3e-2] } }
      - { name: redo, step: [5e-4, 1.5e-3, 5e-3], method: { name: ReDo, period: [10, 30, 100, 300] } }
      - { name: l2, rule: { name: L2, strength: [0.1, 0.3, 1, 3] } }
      - { name: l2_init, rule: { name: L2Init, strength: [0.3, 1, 3, 10] } }
      - { name: shrink_and_perturb, rule: { name: ShrinkAndPerturb, strength: 1, noise: [1e-4, 3e-4, 1e-3, 3e-3] } }
      - { name: weight_clipping, step: [3e-4, 1e-3, 3e-3], rule: { name: WeightClipping, bound: [0.12, 0.25, 0.5, 1] } }
      - { name: selective_reinit, step: [1e-3, 2e-3, 4e-3], rule: { name: SelectiveReinitialisation, period: [8, 32, 128, 512] } }
      - name: upgd
        optimiser: SGD
        step: [0.15, 0.3, 0.6]
        rule: { name: UPGD, noise: 0.01, strength: [3e-4, 1e-3, 3e-3, 1e-2] }
      - { name: regrowth, step: [5e-4, 1e-3, 2e-3], rule: { name: Regrowth, strength: 0, idle: [0.03, 0.1, 0.3, 1] } }
      - { name: regrowth_defaults, step: [3e-4, 1e-3, 3e-3], rule: Regrowth }
    tuning: { subtasks: 10, last: 5, runs: 1, budget: 12 }
    runs: 3
    block: 1
    late_from: 16

  - name: feedback
    data: paper
    streams: [clean, sudden, gradual, skewed]
    strategies: [Committee, SecondOpinion, Realign, PaperRule, PseudoLabels, LateLabels, Replay, SimilarSamples]
    delays: [100, 3000]

  # Ours at their defaults, against rivals that are tuned for each stream.
  - name: label_free
    data: paper
    model: batch_norm_cnn
    seeding: { epochs: 4, step: 0.01 }
    repeats: 2
    streams: [clean, dominant, rare, faded, noisy, gamma, jpeg, streaked, shadowed]
    strategies:
      - SecondOpinion
      - Realign
      - { name: AdaptiveBatchNorm, momentum: [0.01, 0.1, 0.5] }
      - { name: Tent, momentum: [0.01, 0.1, 0.5], step: [0.001, 0.01] }
    tuning: { runs: 1 }
    delays: 100

  # What chooses the defaults. No image of the test set is in it.
  - name: feedback_tuning
    data: paper_tuning
    seeding: { epochs: 6, step: 0.01 }
    repeats: 2
    streams: [clean, dominant, noisy, blurred]
    strategies:
      - SecondOpinion
      - { name: SecondOpinion, vote: 8 }
      - { name: SecondOpinion, vote: 18 }
      - { name: SecondOpinion, bias: 0.06 }
      - { name: SecondOpinion, bias: 0.24 }
      - { name: SecondOpinion, damping: 0 }
      - { name: SecondOpinion, damping: 1 }
      - LateLabels
      - { name: LateLabels, pace: 3e-4 }
      - { name: LateLabels, pace: 3e-3 }
      - Replay
      - { name: Replay, pace: 5e-4 }
      - { name: Replay, pace: 5e-3 }
    delays: 100

  # Other readings of the two works. The ledger takes them from the record: see docs/claims.md.
  - name: reading_half_loss
    task: Linear
    nets:
      - { activation: identity, features: 1, similarity: 0 }
      - { activation: identity, features: [2, 5, 10], similarity: [0, 0.25, 0.5, 0.75, 1] }
    methods:
      - name: halved # Halving the loss is halving both of the published steps.
        pinned:
          identity-1-0: { scaled_output_step: 0.08, feature_step: 0.000625 }
          identity-2-0: { scaled_output_step: 0.005, feature_step: 0.02 }
          identity-2-0.25: { scaled_output_step: 0.0025, feature_step: 0.02 }
          identity-2-0.5: { scaled_output_step: 0.0025, feature_step: 0.02 }
          identity-2-0.75: { scaled_output_step: 0.08, feature_step: 0.00125 }
          identity-2-1: { scaled_output_step: 0.005, feature_step: 0.01 }
          identity-5-0: { scaled_output_step: 0.005, feature_step: 0.32 }
          identity-5-0.25: { scaled_output_step: 0.0025, feature_step: 0.16 }
          identity-5-0.5: { scaled_output_step: 0.0025, feature_step: 0.08 }
          identity-5-0.75: { scaled_output_step: 0.0025, feature_step: 0.08 }
          identity-5-1: { scaled_output_step: 0.04, feature_step: 0.005 }
          identity-10-0: { scaled_output_step: 0.005, feature_step: 0.64 }
          identity-10-0.25: { scaled_output_step: 0.01, feature_step: 0.16 }
          identity-10-0.5: { scaled_output_step: 0.04, feature_step: 0.02 }
          identity-10-0.75: { scaled_output_step: 0.005, feature_step: 0.08 }
          identity-10-1: { scaled_output_step: 0.005, feature_step: 0.08 }
    tuning: { subtasks: 1 }
    runs: 100

  - name: reading_hidden_bias
    task: GCFD
    nets: { activation: [logistic, tanh, relu, softsign], features: [15, 40], hidden_bias: true }
    grid:
      feature_step: [0, 0.0015625, 0.003125, 0.00625, 0.0125, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2]
      scaled_output_step: &output_steps [0.00625, 0.0125, 0.025, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2]
    methods:
      - { name: bp }
      - { name: bp+rgt, steps_from: bp, method: RGT }
      - { name: bp+prr, steps_from: bp, method: PRR }
      - { name: fixed, steps_from: bp, feature_step: 0 }
    tuning: { runs: 16 }
    runs: 16
    curves: [1, 30, 1000, 4000]
    curve_bin: 500

  - name: reading_fixed_tuned
    task: GCFD
    nets: { activation: [logistic, tanh, relu, softsign], features: [15, 40] }
    methods:
      - { name: fixed, feature_step: 0, scaled_output_step: *output_steps }
    tuning: { runs: 16 }
    runs: 16
    curves: [4000]
    curve_bin: 500

  # The queue sizes at which the paper's own part does not run these two.
  - name: reading_thresholds
    data: paper
    strategies:
      - { name: PaperRule, thresholds: probability, queue_size: 100 }
      - { name: PaperRule, thresholds: probability, queue_size: 500 }
      - { name: PaperRule, thresholds: probability, queue_size: 1000 }
      - { name: PaperRule, thresholds: mixed, queue_size: 100 }
      - { name: PaperRule, thresholds: mixed, queue_size: 500 }
      - { name: PaperRule, thresholds: mixed, queue_size: 1000 }
    delays: 100

  - name: reading_swapped
    data: paper_swapped
    seeding: { epochs: 12, step: 0.01 }
    repeats: 5
    strategies:
      - { name: PaperRule, queue_size: 5000 }
      - { name: PaperRule, thresholds: probability, queue_size: 5000 }
      - { name: PaperRule, thresholds: mixed, queue_size: 5000 }
    delays: 100
