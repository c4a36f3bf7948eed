# Seeding, growing and scoring, and the decision trees.


# The rule is local because compute nodes often have no network.
rule read_cifar10:
    input:
        needs("read_cifar10"),
    output:
        multiext(f"{RESULTS}/paper/cifar10/", "train.nc", "test.nc"),
    log:
        LOGS / "read_cifar10.log",
    localrule: True
    resources:
        mem_mb=1500,
        runtime=30,
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule read_digits:
    input:
        needs("read_digits"),
    output:
        multiext(f"{RESULTS}/paper/digits/", "train.nc", "test.nc"),
    log:
        LOGS / "read_digits.log",
    resources:
        mem_mb=400,
        runtime=5,
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule seed_network:
    input:
        needs("seed_network"),
    output:
        RESULTS / "paper/networks/{seeded_on}_{network}.nc",
    log:
        LOGS / "seed_network/{seeded_on}_{network}.log",
    priority: 1  # The longest jobs go first.
    resources:
        mem_mb=1800,
        runtime=60,
        gpu=GPUS,
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule gather_networks:
    input:
        needs("gather_networks"),
    output:
        RESULTS / "data/paper/networks_{seeded_on}.nc",
    log:
        LOGS / "gather_networks/{seeded_on}.log",
    resources:
        mem_mb=400,
        runtime=5,
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule grow_network:
    input:
        needs("grow_network"),
    output:
        RESULTS / "paper/histories/{seeded_on}_{network}_{queue_size}.nc",
    log:
        LOGS / "grow_network/{seeded_on}_{network}_{queue_size}.log",
    resources:
        mem_mb=1900,
        runtime=15,
        gpu=GPUS,
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule score_histories:
    input:
        needs("score_histories"),
    output:
        RESULTS / "data/paper/growing_{seeded_on}.nc",
    log:
        LOGS / "score_histories/{seeded_on}.log",
    resources:
        mem_mb=500,
        runtime=5,
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule grow_trees:
    input:
        needs("grow_trees"),
    output:
        RESULTS / "paper/trees/{shuffle}.nc",
    log:
        LOGS / "grow_trees/{shuffle}.log",
    resources:
        mem_mb=400,
        runtime=10,
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule gather_trees:
    input:
        needs("gather_trees"),
    output:
        RESULTS / "data/paper/trees.nc",
    log:
        LOGS / "gather_trees.log",
    resources:
        mem_mb=400,
        runtime=5,
    params:
        call=call,
    run:
        run_job(params.call, log[0])
