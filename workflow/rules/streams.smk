# Studies of growing strategies, on the paper's networks or on a user's own data.

STREAM_STUDIES = {
    study.name: StreamJobs(study, settings, PAPER)
    for study in settings.studies
    if study.kind == "streams"
}


rule read_own_data:
    output:
        RESULTS / "streams/{study}/data.nc",
    log:
        LOGS / "read_own_data/{study}.log",
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        call=lambda w: STREAM_STUDIES[w.study].read(),
    shell:
        JOB


rule run_stream:
    input:
        lambda w: STREAM_STUDIES[w.study].inputs(w.network),
    output:
        RESULTS / "streams/{study}/{stream}_{network}.nc",
    log:
        LOGS / "run_stream/{study}/{stream}_{network}.log",
    resources:
        mem_mb=2000,
        runtime=30,
    params:
        call=lambda w: STREAM_STUDIES[w.study].run(w.stream, int(w.network)),
    shell:
        JOB


rule summarise_streams:
    input:
        lambda w: expand(
            rules.run_stream.output,
            study=w.study,
            stream=STREAM_STUDIES[w.study].study.streams,
            network=STREAM_STUDIES[w.study].networks,
        ),
    output:
        RESULTS / "data/{study}/streams.nc",
    log:
        LOGS / "summarise_streams/{study}.log",
    resources:
        mem_mb=1000,
        runtime=5,
    params:
        call=call("regrow.feedback.stream_summary:summarise_streams"),
    shell:
        JOB
