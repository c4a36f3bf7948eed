# Drawing, and the only rules that touch figures/ and the record.

# A part is the thesis, the paper, the ledger or one study.
for part in outputs.drawn_parts:

    rule:
        name:
            f"draw_{part.name}"
        input:
            needs(f"draw_{part.name}"),
        output:
            RESULTS / f"receipts/draw_{part.name}.json",
            [report(path, **entry) for path, entry in outputs.report_entries(part).items()],
        log:
            LOGS / f"draw/{part.name}.log",
        resources:
            mem_mb=800,
            runtime=10,
        params:
            call=call,
        run:
            run_job(params.call, log[0])

    rule:
        name:
            f"export_{part.name}"
        input:
            needs(f"export_{part.name}"),
        output:
            RESULTS / f"receipts/export_{part.name}.json",
            [update(path) for path in wiring.asked_exports(part.name)],
        log:
            LOGS / f"export/{part.name}.log",
        localrule: True
        params:
            call=call,
        run:
            run_job(params.call, log[0])


# These three declare no output, and the record is no input of theirs. So they always run, and a
# failure deletes nothing.
rule figures:
    """Redraws every figure, table and verdict from the record."""
    log:
        LOGS / "figures.log",
    localrule: True
    threads: 8
    params:
        call=lambda _, threads: plan.call(outputs.redrawing(threads)),
    run:
        run_job(params.call, log[0])


rule publish:
    """Makes the results the record, and redraws from it."""
    input:
        lambda _: outputs.publishing(workflow.dag_settings.targets).inputs,
    log:
        LOGS / "publish.log",
    localrule: True
    params:
        call=lambda _: plan.call(outputs.publishing(workflow.dag_settings.targets)),
    run:
        run_job(params.call, log[0])


rule verify:
    """Recomputes a sample of the record, or all of it, and fails on a mismatch."""
    input:
        lambda _: outputs.verifying().inputs,
    log:
        LOGS / "verify.log",
    threads: 8
    resources:
        mem_mb=2000,
        runtime=15,
        gpu=GPUS,
    params:
        call=lambda _, threads: plan.call(outputs.verifying(threads)),
    run:
        run_job(params.call, log[0])
