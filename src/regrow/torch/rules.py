"""Runs a weight rule on parameters. Its descent is the change that the user's optimiser made."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from regrow.discovery.definitions import WeightRule
from regrow.discovery.kernels.draws import dither, uniform
from regrow.discovery.programs import Program, program_of
from regrow.discovery.updates import gate_of, update_of
from regrow.torch.operations import Formula, settings_of


class Ruled(NamedTuple):
    """A parameter, just after the optimiser's step."""

    name: str
    after: Tensor
    before: Tensor
    step: float
    fan_in: int
    layer: int
    bound: float
    age: Callable[[], Tensor]


class Rule:
    """`state` has the net's traces, and "NAME/FIELD" for each parameter's."""

    def __init__(self, rule: WeightRule, like: Tensor) -> None:
        self.rule, self.program = rule, program_of(rule)
        self.update = update_of(Program(), self.program)
        self.net_traces = [f"net.traces.{name}" for name in self.program.net_traces]
        self.traces = [f"weight.traces.{name}" for name, _ in self.update.traces]
        self.state = {name: like.new_zeros(()) for name in self.net_traces}
        self.to(like)

    def to(self, like: Tensor) -> None:
        self.like, update = like, self.update
        self.state = {name: each.to(like) for name, each in self.state.items()}
        settings = settings_of(self.rule, "self") | settings_of(self.rule, "rule")
        gate = gate_of(self.program)
        self.trace_net, self.gate, self.by_age, self.terms, self.change = (
            Formula(expressions, settings, like)
            for expressions in (
                dict(self.program.hooks)["trace_net"],
                [gate] if gate else [],
                update.by_age,
                [each.term for each in update.statistics],
                [update.change, *dict(update.traces).values()],
            )
        )

    def meet(self, name: str, first: Tensor) -> None:
        """Makes a parameter's state, unless it has it."""
        for field in self.traces + ["weight.initial"] * ("weight.initial" in self.program.reads):
            if f"{name}/{field}" not in self.state:
                values = first.detach().to(self.like, copy=True)
                self.state[f"{name}/{field}"] = (
                    values if field == "weight.initial" else values.zero_()
                )

    def forget(self, name: str) -> None:
        self.state = {
            key: each for key, each in self.state.items() if not key.startswith(f"{name}/")
        }

    def companions(self, name: str) -> list[tuple[Tensor, float | None]]:
        firsts = {"weight.initial": None} | dict.fromkeys(self.traces, 0.0)
        return [
            (self.state[key], firsts[k]) for k in firsts if (key := f"{name}/{k}") in self.state
        ]

    def apply(self, ruled: list[Ruled], net: dict[str, Any], clock: int, bits: np.ndarray) -> None:
        net = {name: self.like.new_tensor(float(each)) for name, each in net.items()}
        net["net.draw"] = self.like.new_tensor(float(uniform(bits)[0]))
        self.state |= zip(self.net_traces, self.trace_net(net | self.state), strict=True)
        net |= {name: self.state[name] for name in self.net_traces}
        if not (ruled and all(self.gate(net))):
            return

        def run(formula: Formula, n: int, more: dict[str, Tensor]) -> list[Tensor]:
            seed = int(bits[0]) * 2**20 + 2 * n
            return formula(self._fields(ruled[n], formula.reads, seed) | net | more)

        statistics = self._statistics(ruled, lambda n: run(self.terms, n, {}))
        rounding = float(dither(np.array([clock % 2**32], np.uint32))[0]) * 2**23
        for n, each in enumerate(ruled):
            change, *traces = run(self.change, n, statistics[n])
            for field, values in zip(self.traces, traces, strict=True):
                self.state[f"{each.name}/{field}"] = values.expand_as(each.after).to(
                    self.like, copy=True
                )
            before = each.before.to(self.like)
            if each.after.dtype != torch.float64:  # As `draws.dithered` does, and why.
                leading_bit = (before.float().view(torch.int32) & 0x7F800000).view(torch.float32)
                change = change + leading_bit * (rounding * torch.finfo(each.after.dtype).eps)
            each.after.copy_(before + change)

    def _fields(self, each: Ruled, reads: list[str], seed: int) -> dict[str, Tensor]:
        like, shape = self.like, each.after.shape

        def drawn(function: Any, purpose: int) -> Tensor:
            random = torch.Generator(like.device).manual_seed(hash((seed, purpose)) % 2**63)
            return function(shape, generator=random, dtype=like.dtype, device=like.device)

        makers: dict[str, Any] = {
            "weight.value": lambda: each.before.to(like),
            "weight.descent": lambda: each.after.to(like) - each.before.to(like),
            "weight.gradient": lambda: each.after.grad.to_dense().to(like),  # type: ignore[union-attr]
            "weight.step": lambda: like.new_tensor(each.step),
            "weight.fan_in": lambda: like.new_tensor(each.fan_in),
            "weight.layer": lambda: like.new_tensor(each.layer),
            "weight.noise": lambda: drawn(torch.randn, 0),
            "weight.fresh": lambda: (2 * drawn(torch.rand, 1) - 1) * each.bound,
        }
        fields = {name: makers[name]() for name in makers.keys() & reads}
        fields |= {k: self.state[key] for k in reads if (key := f"{each.name}/{k}") in self.state}
        by_age = self.by_age({"weight.age": each.age()}) if self.update.by_age else []
        return fields | {f"by_age.{k}": values for k, values in enumerate(by_age)}

    def _statistics(self, ruled: list[Ruled], terms_of: Any) -> list[dict[str, Tensor]]:
        """For each parameter."""
        found: list[dict[str, Tensor]] = [{} for _ in ruled]
        if not (wanted := self.update.statistics):
            return found
        joins = [torch.amax if each.kind == "max" else torch.sum for each in wanted]
        totals = [
            [
                join(term.expand_as(each.after))
                for join, term in zip(joins, terms_of(n), strict=True)
            ]
            for n, each in enumerate(ruled)
        ]
        sizes = [each.after.numel() for each in ruled]
        for k, (scope, kind, _) in enumerate(wanted):
            of_net = joins[k](torch.stack([each[k] for each in totals]))
            for n, size in enumerate(sizes):
                total, count = (of_net, sum(sizes)) if scope == "net" else (totals[n][k], size)
                found[n][f"statistic.{k}"] = total / count if kind == "mean" else total
        return found
