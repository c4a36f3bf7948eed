# Tune, choose, evaluate and summarise: the thesis's chapters, and every study of a task.

STUDIES = {}
for study in settings.task_studies:
    STUDIES[study.name] = StudyJobs(
        study, settings.cells(study), settings.seed, RESULTS, STUDIES.get("thesis")
    )


rule tune:
    output:
        RESULTS / "sweeps/{study}/{shard}.nc",
    log:
        LOGS / "tune/{study}/{shard}.log",
    resources:
        mem_mb=600,
        runtime=30,
    params:
        call=lambda w: STUDIES[w.study].tune(w.shard),
    shell:
        JOB


rule evaluate:
    input:
        lambda w: STUDIES[w.study].sweeps_for(w.shard, STUDIES),
    output:
        RESULTS / "runs/{study}/{shard}.nc",
    log:
        LOGS / "evaluate/{study}/{shard}.log",
    resources:
        mem_mb=600,
        runtime=15,
    params:
        call=lambda w: STUDIES[w.study].evaluate(w.shard),
    shell:
        JOB


rule gather_sweeps:
    input:
        lambda w: STUDIES[w.study].sweeps,
    output:
        RESULTS / "data/{study}/sweep.nc",
    log:
        LOGS / "gather_sweeps/{study}.log",
    resources:
        mem_mb=400,
        runtime=5,
    params:
        call=call("regrow.studies.summary:gather_sweeps"),
    shell:
        JOB


rule summarise_runs:
    input:
        lambda w: STUDIES[w.study].runs,
    output:
        RESULTS / "data/{study}/runs.nc",
    log:
        LOGS / "summarise_runs/{study}.log",
    resources:
        mem_mb=800,
        runtime=10,
    params:
        call=lambda w: STUDIES[w.study].summarise_runs(),
    shell:
        JOB


rule summarise_curves:
    input:
        lambda w: STUDIES[w.study].runs,
    output:
        RESULTS / "data/{study}/curves.nc",
    log:
        LOGS / "summarise_curves/{study}.log",
    resources:
        mem_mb=800,
        runtime=10,
    params:
        call=lambda w: STUDIES[w.study].summarise_curves(),
    shell:
        JOB
