# Drawing, and the only rules that touch figures/ and the record.

# A part is the thesis, the paper, the ledger or one study.
for part in outputs.drawn_parts:

    rule:
        name:
            f"draw_{part.name}"
        input:
            outputs.sources(part),
        output:
            [report(path, **entry) for path, entry in outputs.report_entries(part).items()],
        log:
            LOGS / f"draw/{part.name}.log",
        resources:
            mem_mb=800,
            runtime=10,
        params:
            call=lambda _, part=part: outputs.drawing_call(part),
        shell:
            JOB

    if outputs.is_exported(part):

        rule:
            name:
                f"export_{part.name}"
            input:
                outputs.files(part, outputs.twin),
            output:
                [update(path) for path in outputs.files(part, outputs.figures)],
            log:
                LOGS / f"export/{part.name}.log",
            localrule: True
            params:
                call=call("regrow.workflow.record:copy_files"),
            shell:
                JOB


# These three declare no output, and the record is no input of theirs. So they always run, they
# cannot start a simulation, and a failure deletes nothing.
RECORD_JOB = "{PYTHON:q} -m regrow.job {params.call:q} --log {log:q}"


rule figures:
    """Redraws every figure, table and verdict from the record."""
    log:
        LOGS / "figures.log",
    localrule: True
    params:
        call=lambda _: outputs.redrawing_call(),
    shell:
        RECORD_JOB


rule publish:
    """Makes the results the record, and redraws from it."""
    input:
        lambda _: outputs.summaries(outputs.publishable(workflow.dag_settings.targets)),
    log:
        LOGS / "publish.log",
    localrule: True
    params:
        call=lambda _: outputs.publishing_call(workflow.dag_settings.targets),
    shell:
        RECORD_JOB


rule verify:
    """Recomputes a sample of the record, or all of it, and fails on a mismatch."""
    input:
        outputs.summaries(outputs.recomputable()),
    log:
        LOGS / "verify.log",
    threads: 8
    resources:
        mem_mb=2000,
        runtime=15,
    params:
        call=lambda _, threads: outputs.verifying_call(threads),
    shell:
        RECORD_JOB
