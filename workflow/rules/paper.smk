# Seeding, growing and scoring, and the decision trees.

PAPER = PaperJobs(settings, outputs.record)
CIFAR10_PATHS = as_json(source=settings.cifar10, downloads=RESULTS / "downloads")


wildcard_constraints:
    seeded_on="train|test",


# The path is not a setting: every copy that passes the checksum holds the same data.
# The rule is local because compute nodes often have no network.
rule read_cifar10:
    output:
        multiext(f"{RESULTS}/paper/cifar10/", "train.nc", "test.nc"),
    log:
        LOGS / "read_cifar10.log",
    localrule: True
    resources:
        mem_mb=1500,
        runtime=30,
    params:
        call=call("regrow.feedback.datasets:cifar10"),
    shell:
        f"{JOB} --paths {{CIFAR10_PATHS:q}}"


rule read_digits:
    output:
        multiext(f"{RESULTS}/paper/digits/", "train.nc", "test.nc"),
    log:
        LOGS / "read_digits.log",
    resources:
        mem_mb=400,
        runtime=5,
    params:
        call=call("regrow.feedback.datasets:digits"),
    shell:
        JOB


rule seed_network:
    input:
        PAPER.data("{seeded_on}"),
    output:
        RESULTS / "paper/networks/{seeded_on}_{network}.nc",
    log:
        LOGS / "seed_network/{seeded_on}_{network}.log",
    priority: 1  # The longest jobs go first.
    resources:
        mem_mb=1800,
        runtime=60,
    params:
        call=lambda w: PAPER.seed(int(w.network)),
    shell:
        JOB


rule gather_networks:
    input:
        lambda w: sorted({PAPER.weights(w.seeded_on, network) for network in PAPER.networks}),
    output:
        RESULTS / "data/paper/networks_{seeded_on}.nc",
    log:
        LOGS / "gather_networks/{seeded_on}.log",
    resources:
        mem_mb=400,
        runtime=5,
    params:
        call=call("regrow.feedback.scoring:stack", dim="network"),
    shell:
        JOB


rule grow_network:
    input:
        lambda w: PAPER.growing_inputs(w.seeded_on, w.network),
    output:
        RESULTS / "paper/histories/{seeded_on}_{network}_{queue_size}.nc",
    log:
        LOGS / "grow_network/{seeded_on}_{network}_{queue_size}.log",
    resources:
        mem_mb=1900,
        runtime=15,
    params:
        call=lambda w: PAPER.grow(w.seeded_on, int(w.network), int(w.queue_size)),
    shell:
        JOB


rule score_histories:
    input:
        lambda w: expand(
            rules.grow_network.output,
            seeded_on=w.seeded_on,
            network=PAPER.networks,
            queue_size=PAPER.queue_sizes(w.seeded_on),
        ),
    output:
        RESULTS / "data/paper/growing_{seeded_on}.nc",
    log:
        LOGS / "score_histories/{seeded_on}.log",
    resources:
        mem_mb=500,
        runtime=5,
    params:
        call=call("regrow.feedback.scoring:summarise_growing"),
    shell:
        JOB


rule grow_trees:
    output:
        RESULTS / "paper/trees/{shuffle}.nc",
    log:
        LOGS / "grow_trees/{shuffle}.log",
    resources:
        mem_mb=400,
        runtime=10,
    params:
        call=lambda w: PAPER.grow_trees(int(w.shuffle)),
    shell:
        JOB


rule gather_trees:
    input:
        expand(rules.grow_trees.output, shuffle=range(settings.paper.trees.shuffles)),
    output:
        RESULTS / "data/paper/trees.nc",
    log:
        LOGS / "gather_trees.log",
    resources:
        mem_mb=400,
        runtime=5,
    params:
        call=call("regrow.feedback.scoring:stack", dim="shuffle"),
    shell:
        JOB
