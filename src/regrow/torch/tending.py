"""What `Plastic` does around each step of the user's optimiser."""

import math
from collections.abc import Callable, Iterator
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import torch
from torch import Tensor

from regrow.discovery.definitions import Generator, Tester, WeightRule
from regrow.discovery.kernels.draws import step_bits
from regrow.discovery.programs import program_of
from regrow.torch import moments
from regrow.torch.generating import input_of, new_slices
from regrow.torch.graph.anatomy import Anatomy
from regrow.torch.graph.findings import Findings, Layer, Use
from regrow.torch.hooks import Hooks
from regrow.torch.ranks import Ranks
from regrow.torch.replacing import Magnitudes, replace
from regrow.torch.rules import Rule, Ruled
from regrow.torch.units import Chosen, Units
from regrow.torch.watching import Watchers

RECENT_ROWS = 512  # Of each layer's activities.
PATIENCE = 100  # Steps for which it keeps reading, for a layer that was used to be used again.
NOW_AND_THEN = 16  # Steps between looks at all the gradients, and at the model's parameters.


class Tending:
    def __init__(
        self,
        optimiser: torch.optim.Optimizer,
        anatomy: Anatomy,
        method: Tester | None,
        rule: WeightRule | None,
        generator: Generator | None,
        key: int,
        bound: Callable[[int], float] | None,
    ) -> None:
        self.optimiser, self.anatomy, self.key, self.given_bound = optimiser, anatomy, key, bound
        self.clock, self.error, self.findings = 0, 0.0, Findings()
        self.units = Units(method, generator, self.like())
        self.rule = Rule(rule, self.like()) if rule else None
        self.watchers = Watchers(self.units)
        self.wants = {*self.units.reads, *program_of(rule).reads}
        self.ranks = Ranks()
        self.hooks = Hooks(anatomy, self.watchers, self.wants, self.ranks)
        self.layers: list[Layer] = []
        self.situation: Any = None  # What `layers` were worked out for.
        self.sizes: dict[str, float] = {}  # Each parameter's root mean square at first.
        self.recent: dict[str, list[Any]] = {}  # By layer: some activities, and the sums, by step.
        self.gradient_sizes: dict[str, Tensor] = {}
        self.awaited: dict[str, int] = {}  # Weights that were used and not read: steps to wait.
        self.has_tended = self.is_scaled = False
        self.read()

    def like(self) -> Tensor:
        """State is on the model's device, in at least 32 bits."""
        first = self.anatomy.parameters[self.anatomy.matrices[0]]
        return first.new_zeros((), dtype=torch.promote_types(first.dtype, torch.float32))

    @property
    def groups(self) -> dict[int, Any]:
        return {
            id(each): group for group in self.optimiser.param_groups for each in group["params"]
        }

    def read(self) -> None:
        self.hooks.read(self.findings)

    def follow_changes(self) -> None:
        """If the model has other parameters now, it is read anew, and its units start again."""
        if not self.anatomy.has_changed:
            return
        old = self.anatomy.parameters
        self.anatomy.look()
        kept = {name for name, each in self.anatomy.parameters.items() if old.get(name) is each}
        self.sizes = {name: size for name, size in self.sizes.items() if name in kept}
        for name in old.keys() - kept if self.rule else ():
            self.rule.forget(name)  # type: ignore[union-attr]
        self.findings, self.recent, self.awaited = Findings(), {}, {}
        self.units.restart()
        self.watchers.of.clear()
        self.read()

    def plan(self) -> list[Layer]:
        self.anatomy.held = set(self.groups)
        return self.findings.layers(self.anatomy.objection(self.findings, self.wants))

    def settle(self) -> None:
        """Works out what to tend: after reading, and when the model is frozen, thawed or moved."""
        parameters, like = self.anatomy.parameters, self.like()
        if (like.device, like.dtype) != (self.units.like.device, self.units.like.dtype):
            self.units.to(like)
            self.watchers.to(like)
            if self.rule:
                self.rule.to(like)
        self.units.grow(self.findings.units)
        self.layers, self.situation = self.plan(), self._situation()
        self.tended = [each for each in self.layers if not each.left]
        self.has_tended |= bool(self.tended)
        # Stands for the sums of a layer that is not watched: one sample, at 0. Or else none.
        self.blanks, self.is_tended = [], like.new_zeros(len(self.units.layer_of))
        for layer in [Layer("", range(1), "it is nobody's"), *self.layers]:
            self.blanks.append(like.new_zeros(len(self.units.terms.results) + 1, len(layer.units)))
            self.blanks[-1][-1], self.is_tended[layer.span] = bool(layer.left), not layer.left
        self.ruled = self.anatomy.ruled(self.findings)
        self.unseen = [name for name in self.anatomy.matrices if name not in self.findings.uses]
        self.magnitudes = {
            name: Magnitudes(self.layers, parameters, like, *roles)
            for name, roles in [
                ("feature.output_weight", ["outgoing"]),
                ("feature.mean_input_weight", ["incoming", "bias"]),
            ]
            if name in self.wants and self.tended
        }
        self.owners = moments.owners_by_parameter(self.tended, parameters)
        self.hooks.watch(self.findings, self.layers)

    def _situation(self) -> Any:
        first = self.anatomy.parameters[next(iter(self.anatomy.parameters))]
        held = sum(len(group["params"]) for group in self.optimiser.param_groups)
        learns = [each.requires_grad for each in self.anatomy.parameters.values()]
        return first.device, first.dtype, held, learns

    @torch.compiler.disable
    def before_step(self) -> dict[str, Tensor]:
        """The parameters as they are, if a rule will want them."""
        parameters = self.anatomy.parameters
        if self.hooks.reader:
            names = list(parameters)
            for name in parameters.keys() - self.sizes.keys():
                self.sizes[name] = float(parameters[name].detach().double().square().mean().sqrt())
        else:
            names = list(self.ruled) if self.situation == self._situation() else list(parameters)
        return {name: parameters[name].detach().clone() for name in names} if self.rule else {}

    @torch.compiler.disable
    @torch.no_grad()
    def after_step(self, before: dict[str, Tensor], error: Any, scale: float) -> None:
        if self.hooks.reader:
            self._finish_reading()
        elif self.situation != self._situation():
            self.settle()
        # Such as a second head. While it is being read, nothing is replaced.
        self.awaited = {
            name: patience
            for name in self.unseen
            if (patience := PATIENCE if self._has_gradient(name) else self.awaited.get(name, 1) - 1)
        }
        units, (sums, is_idle) = self.units, self._sums()
        if "net.error" in self.wants:
            self._take_error(error, scale)
        self.watchers.clear()
        if self.clock % NOW_AND_THEN == 0:
            self.gradient_sizes = self.measure_gradients()
        # Like the tester, a unit ages only in steps that use its layer.
        units.of_units["feature.age"] = units.of_units["feature.age"] + (
            (sums[-1] > 0) * self.is_tended if is_idle else self.is_tended
        )
        if any(units.replaced.values()):
            moments.correct_adam(self.optimiser, self.owners, self._ages())
        if self.rule:
            net = {"net.error": self.error, "net.features": sum(len(e.units) for e in self.tended)}
            self.rule.apply(list(self._ruled(before)), net, self.clock, self._bits())
        if units.tester:
            units.of_units |= {name: measure() for name, measure in self.magnitudes.items()}
            if (wanted := units.test(self.layers, sums, is_idle, self._bits)) and not self.awaited:
                self._replace(units.choose(self.layers, wanted, self._bits()))
        self.watchers.inputs.clear()
        self.clock += 1
        if self.awaited:
            self.read()
        if self.clock % NOW_AND_THEN == 0:
            self.follow_changes()

    def _replace(self, chosen: list[Chosen]) -> None:
        tensors, new = self.anatomy.tensors, dict[str, Tensor]()
        for each in chosen:
            new |= new_slices(each, tensors, self.bound, self.units.generator, self._input)
        replace(chosen, new, tensors, self._companions)

    def _input(self, layer: str) -> Tensor:
        module = self.findings.makers[layer][0]
        found = input_of(self.anatomy.modules[module].weight, self.watchers.inputs[module])  # type: ignore[arg-type]
        return self.ranks.first(found.clone())

    def _bits(self) -> np.ndarray:
        return step_bits(*np.array([[self.key], [self.clock % 2**32]], np.uint32))

    def _has_gradient(self, name: str) -> bool:
        gradient = self.anatomy.parameters[name].grad
        return gradient is not None and bool(gradient.to_dense().any())

    def _finish_reading(self) -> None:
        for name in self.anatomy.matrices:
            if name not in self.findings.uses and self._has_gradient(name):
                self.findings.uses[name] = [Use("other")]  # It is used where no reader can see.
        self.settle()
        self.key = int(self.ranks.first(torch.tensor(self.key, device=self.units.like.device)))

    def _sums(self) -> tuple[Tensor, bool]:
        """(term, unit) over this step's passes on all ranks; and whether a layer may be unused."""
        blocks, is_idle = list(self.blanks), bool(self.ranks.group)
        for place, layer in enumerate(self.layers, 1):
            watchers = [] if layer.left else [self.watchers.of[key] for key in layer.sights]
            seen: Any = [each for each in watchers if each.tally.grad is not None]
            if seen:
                blocks[place] = reduce(add, (each.tally.grad for each in seen))
                recent = self.recent.setdefault(layer.name, [])
                recent.append((seen[0].latest, blocks[place]))
                del recent[: -math.ceil(RECENT_ROWS / max(seen[0].latest.shape[0], 1))]
            is_idle |= bool(watchers and not seen)
        sums = self.ranks.sum(torch.cat(blocks, 1))
        if self.is_scaled:  # A pass that overflowed, and whose step was skipped, may be in them.
            return torch.where(sums.isfinite().all(0), sums, 0), True
        return sums, is_idle

    def _take_error(self, given: Any, scale: float) -> None:
        if given is None:
            square_and_lean = self.watchers.errors(scale)
        else:
            errors = torch.as_tensor(given, device=self.units.like.device).detach().float()
            square_and_lean = torch.stack([errors.square().mean(), errors.sum()])
        square, lean = self.ranks.mean(square_and_lean).tolist()
        if math.isfinite(square):  # An overflow in 16 bits says nothing of the error.
            self.error = -math.sqrt(square) if lean < 0 else math.sqrt(square)
        known = self.units.of_layers
        known["net.error"] = torch.full_like(known["net.error"], self.error)

    def measure_gradients(self) -> dict[str, Tensor]:
        gradients = {name: self.anatomy.parameters[name].grad for name in self.anatomy.matrices}
        return {k: g.to_dense().abs().float().mean() for k, g in gradients.items() if g is not None}

    def bound(self, name: str) -> float:
        """Of uniform draws. By default, they are as large as the first weights were."""
        parameter, fan_in = self.anatomy.parameters[name], self.anatomy.fan_in(name, self.findings)
        if parameter.ndim < 2:
            return math.sqrt(3) * self.sizes[name]
        if self.given_bound:
            return self.given_bound(fan_in)
        return math.sqrt(3) * self.sizes[name] or fan_in**-0.5

    def _ages(self) -> Tensor:
        """Infinite for a unit that has never been replaced."""
        own = self.units.of_units
        return torch.where(own["is_new"] > 0, own["feature.age"].clamp(min=1), math.inf)

    def _ruled(self, before: dict[str, Tensor]) -> Iterator[Ruled]:
        assert self.rule
        groups = self.groups

        def age(parameter: Tensor) -> Tensor:
            oldest = self.units.like + (self.clock + 1)
            if not (owners := self.owners.get(id(parameter))):
                return oldest
            return moments.ages_of(parameter, self._ages(), owners).minimum(oldest)

        for name, (fan_in, layer) in self.ruled.items():
            after = self.anatomy.parameters[name]
            self.rule.meet(name, before[name])
            if after.grad is not None:
                about = float(groups[id(after)]["lr"]), fan_in, layer, self.bound(name)
                yield Ruled(name, after, before[name], *about, partial(age, after))

    def _companions(self, name: str) -> Iterator[tuple[Tensor, Any]]:
        if (parameter := self.anatomy.parameters.get(name)) is not None:
            yield from moments.first_values(self.optimiser, self.groups[id(parameter)], parameter)
            yield from self.rule.companions(name) if self.rule else ()
