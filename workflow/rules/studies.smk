# Tune, evaluate and summarise: the thesis's chapters, and every study of a task.


# The rule is local because compute nodes often have no network.
rule read_mnist:
    input:
        needs("read_mnist"),
    output:
        RESULTS / "mnist/train.nc",
    log:
        LOGS / "read_mnist.log",
    localrule: True
    resources:
        mem_mb=500,
        runtime=30,
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule tune:
    input:
        needs("tune"),
    output:
        RESULTS / "sweeps/{study}/{shard}.nc",
    log:
        LOGS / "tune/{study}/{shard}.log",
    resources:
        mem_mb=lambda w: 2000 if uses_torch(w.study) else 1000,
        runtime=60,
        gpu=lambda w: GPUS * uses_torch(w.study),
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule evaluate:
    input:
        needs("evaluate"),
    output:
        RESULTS / "runs/{study}/{shard}.nc",
    log:
        LOGS / "evaluate/{study}/{shard}.log",
    resources:
        mem_mb=lambda w: 2000 if uses_torch(w.study) else 1000,
        runtime=60,
        gpu=lambda w: GPUS * uses_torch(w.study),
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule gather_sweeps:
    input:
        needs("gather_sweeps"),
    output:
        RESULTS / "data/{study}/sweep.nc",
    log:
        LOGS / "gather_sweeps/{study}.log",
    resources:
        mem_mb=400,
        runtime=5,
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule summarise_runs:
    input:
        needs("summarise_runs"),
    output:
        RESULTS / "data/{study}/runs.nc",
    log:
        LOGS / "summarise_runs/{study}.log",
    resources:
        mem_mb=800,
        runtime=10,
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule summarise_curves:
    input:
        needs("summarise_curves"),
    output:
        RESULTS / "data/{study}/curves.nc",
    log:
        LOGS / "summarise_curves/{study}.log",
    resources:
        mem_mb=800,
        runtime=10,
    params:
        call=call,
    run:
        run_job(params.call, log[0])
