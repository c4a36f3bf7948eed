# Studies of growing strategies, on the paper's networks or on a user's own data.


rule read_own_data:
    input:
        needs("read_own_data"),
    output:
        RESULTS / "own_data/{study}/samples.nc",
    log:
        LOGS / "read_own_data/{study}.log",
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule seed_own_model:
    input:
        needs("seed_own_model"),
    output:
        RESULTS / "own_data/{study}/{stage}_{network}.nc",
    log:
        LOGS / "seed_own_model/{study}/{stage}_{network}.log",
    resources:
        mem_mb=2000,
        runtime=30,
        gpu=GPUS,
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule run_stream:
    input:
        needs("run_stream"),
    output:
        RESULTS / "streams/{study}/{shard}.nc",
    log:
        LOGS / "run_stream/{study}/{shard}.log",
    resources:
        mem_mb=2000,
        runtime=30,
        gpu=GPUS,
    params:
        call=call,
    run:
        run_job(params.call, log[0])


rule summarise_streams:
    input:
        needs("summarise_streams"),
    output:
        RESULTS / "data/{study}/streams.nc",
    log:
        LOGS / "summarise_streams/{study}.log",
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        call=call,
    run:
        run_job(params.call, log[0])
