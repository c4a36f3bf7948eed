"""Tells Snakemake's rules what the plan knows: each job's inputs, its call, and whether to run."""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from snakemake.io import ancient, apply_wildcards

from regrow.workflow.config import refuse_repeated_keys
from regrow.workflow.outputs import Outputs


class Wiring:
    def __init__(self, workflow: Any) -> None:
        try:
            for file in map(Path, workflow.configfiles):
                refuse_repeated_keys(file.read_text(encoding="utf-8"), file)
            for setting in workflow.config_settings.config_args or ():
                refuse_repeated_keys(setting.partition("=")[2], "--config")
            self.outputs = Outputs(workflow.config, Path(workflow.basedir))
        except ValueError as error:
            sys.exit(str(error))
        self.workflow, self.plan = workflow, self.outputs.plan
        self.will_change = cache(self._will_change)

    def needs(self, rule: str) -> Callable[[Any], list[Any]]:
        """The input function of a rule whose first output is a key of the plan."""

        def inputs(wildcards: Any) -> list[Any]:
            output = apply_wildcards(self.workflow.get_rule(rule).output[0], wildcards)
            if not (job := self.plan.jobs.get(Path(output))):
                raise ValueError(f"no job of this config makes {output}")
            if self._must_run(Path(output)):
                self.workflow.dag.forcefiles.add(output)
            # An ancient input is never newer than its output, so file times count for nothing.
            mark = str if self.will_change(Path(output)) else ancient
            return [mark(str(path)) for path in self.plan.needs(job)]

        return inputs

    def call(self, wildcards: Any, output: list[str]) -> str:
        return self.plan.call(self.plan.jobs[Path(output[0])])

    def asked_exports(self, part: str) -> list[str]:
        """An exported file is a rule's output only when it is named as a target."""
        products = self.plan.jobs[self.plan.results / f"receipts/export_{part}.json"].products
        # While rules are being defined, Snakemake has not yet said what its targets are.
        named = [each for each in sys.argv[1:] if Path(each) in products]
        return named if named and self.outputs.is_exported(part) else []

    def _must_run(self, output: Path) -> bool:
        targets = self.workflow.dag_settings.targets
        is_checking = self.outputs.config.verify == "all" and "verify" in targets
        return is_checking or any(map(self.plan.is_stale, self.plan.jobs[output].outputs))

    def _will_change(self, output: Path) -> bool:
        """Snakemake does not look past an ancient input, so none may follow a job that runs."""
        asked = self.workflow.dag_settings
        if asked.forceall or asked.forcerun or asked.forcetargets or self._must_run(output):
            return True
        is_wanted = not output.exists() and output in map(Path, asked.targets)
        return is_wanted or any(map(self.will_change, self.plan.needs(self.plan.jobs[output])))
