# Reproduces both works. The settings are in config.yaml, and docs/workflow.md is the manual.

from pathlib import Path

ROOT = Path(workflow.basedir)


configfile: ROOT / "config.yaml"
configfile: ROOT / "workflow/studies.yaml"


report: "workflow/report.rst"


include: "workflow/rules/common.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/paper.smk"
include: "workflow/rules/streams.smk"
include: "workflow/rules/outputs.smk"


# Everything in the two sources, and the verdict on each claim.
rule all:
    default_target: True
    input:
        lambda _: outputs.targets("thesis", "paper", "claims"),


rule thesis:
    """The thesis's figures and tables."""
    input:
        lambda _: outputs.targets("thesis"),


rule paper:
    """The paper's figures and tables."""
    input:
        lambda _: outputs.targets("paper"),


rule studies:
    """Every study in the config."""
    input:
        lambda _: outputs.targets(*(study.name for study in settings.studies)),
