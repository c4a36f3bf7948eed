"""Studies of growing strategies, on the paper's networks or on a user's own data."""

STREAM_STUDIES = {
    study.name: StreamJobs(study, settings) for study in settings.studies if study.kind == "streams"
}


def stream_inputs(w):
    if STREAM_STUDIES[w.study].study.data == "paper":
        return network_file("train", w.network), DATA / "test.nc"
    return RESULTS / f"streams/{w.study}/data.nc"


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
        stream_inputs,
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
