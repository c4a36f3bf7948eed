"""Seeding and growing. A network is named by the set that seeds it, and grows on the other."""

PAPER = settings.paper
DATA = RESULTS / "paper" / PAPER.dataset
NETWORKS = range(1, PAPER.networks + 1)
OTHER_SET = {"train": "test", "test": "train"}
QUEUE_SIZES = {"train": PAPER.queue_sizes, "test": [PAPER.swapped_queue_size]}
CIFAR10_PATHS = as_json(source=settings.cifar10, downloads=RESULTS / "downloads")


def network_file(seeded_on, network):
    if settings.seeded_networks:
        return outputs.record / f"paper/networks_{seeded_on}.nc"
    return RESULTS / f"paper/networks/{seeded_on}_{network}.nc"


def growing_call(w):
    is_read_widely = int(w.queue_size) in PAPER.readings_at
    return call(
        "regrow.feedback.experiments:grow_network",
        shared=PAPER.rule,
        queue_size=int(w.queue_size),
        arms="basic" if w.seeded_on == "test" else "all" if is_read_widely else "main",
        network=int(w.network),
        seed=settings.seed,
        device=settings.device,
    )


wildcard_constraints:
    seeded_on="train|test",


# The path is not a setting: every copy that passes the checksum holds the same data.
rule read_cifar10:
    output:
        multiext(f"{RESULTS}/paper/cifar10/", "train.nc", "test.nc"),
    log:
        LOGS / "read_cifar10.log",
    localrule: True  # Compute nodes often have no network.
    resources:
        mem_mb=1500,
        runtime=30,
    params:
        call=call("regrow.feedback.datasets:cifar10"),
    shell:
        JOB + " --paths {CIFAR10_PATHS:q}"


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
        DATA / "{seeded_on}.nc",
    output:
        RESULTS / "paper/networks/{seeded_on}_{network}.nc",
    log:
        LOGS / "seed_network/{seeded_on}_{network}.log",
    priority: 1  # The longest jobs go first.
    resources:
        mem_mb=1800,
        runtime=60,
    params:
        call=lambda w: call(
            "regrow.feedback.seeding:seed_network",
            seeding=PAPER.seeding,
            seed=settings.seed,
            network=int(w.network),
            device=settings.device,
        ),
    shell:
        JOB


rule gather_networks:
    input:
        lambda w: sorted({network_file(w.seeded_on, network) for network in NETWORKS}),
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
        lambda w: network_file(w.seeded_on, w.network),
        DATA / "{seeded_on}.nc",
        lambda w: DATA / f"{OTHER_SET[w.seeded_on]}.nc",
    output:
        RESULTS / "paper/histories/{seeded_on}_{network}_{queue_size}.nc",
    log:
        LOGS / "grow_network/{seeded_on}_{network}_{queue_size}.log",
    resources:
        mem_mb=1900,
        runtime=15,
    params:
        call=growing_call,
    shell:
        JOB


rule score_histories:
    input:
        lambda w: expand(
            rules.grow_network.output,
            seeded_on=w.seeded_on,
            network=NETWORKS,
            queue_size=QUEUE_SIZES[w.seeded_on],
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
        call=lambda w: call(
            "regrow.feedback.trees:grow_trees",
            trees=PAPER.trees,
            shuffle=int(w.shuffle),
            seed=settings.seed,
        ),
    shell:
        JOB


rule gather_trees:
    input:
        expand(rules.grow_trees.output, shuffle=range(PAPER.trees.shuffles)),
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
