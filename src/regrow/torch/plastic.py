"""`Plastic`: the user's optimiser, with a rule and a tester."""

import weakref
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd
import torch
from torch import nn
from torch.optim import Optimizer

from regrow.core import randomness
from regrow.core.settings import as_list
from regrow.discovery.definitions import Generator, Tester, WeightRule
from regrow.torch import checkpoints, reports
from regrow.torch.graph.anatomy import Anatomy
from regrow.torch.tending import Tending


def _the_optimisers(name: str) -> Any:
    return property(
        lambda self: getattr(self.optimiser, name),
        lambda self, value: setattr(self.optimiser, name, value),
    )


class Plastic(Optimizer):
    """Use it in place of `optimiser`. It reads the model's graph during the first step.

    Args:
        method: A tester, which replaces units.
        rule: A weight rule, for the weights and biases of every layer but norms.
        generator: Makes the new units, in place of a fresh draw.
        only, skip: Names or patterns, such as "blocks.*.mlp", of the layers to act on or to leave.
        bound: From a layer's fan-in, the bound of its new weights, which are uniform. By default
            they have the root mean square that the layer's had at the first step.
        scaler: The `GradScaler`, if there is one and the rule or tester reads `net.error`.
        process_group: The ranks that must replace alike. `DistributedDataParallel`'s is found.

    >>> import torch
    >>> from torch import nn
    >>> from regrow.discovery import ReDo
    >>> from regrow.torch import Plastic
    >>> model = nn.Sequential(nn.Linear(4, 8), nn.ReLU(), nn.Linear(8, 1))
    >>> optimiser = Plastic(torch.optim.Adam(model.parameters()), model, method=ReDo())
    >>> model(torch.ones(2, 4)).mean().backward()
    >>> optimiser.step()
    >>> optimiser
    Plastic(Adam, method=ReDo(age=0, period=1000, threshold=0.1), rule=None)
      tends 0: 8 units, read by 2
      leaves 2: it is an output
    """

    param_groups, state, defaults = map(_the_optimisers, ["param_groups", "state", "defaults"])

    def __init__(
        self,
        optimiser: Optimizer,
        model: nn.Module,
        *,
        method: Tester | str | dict[str, Any] | None = None,
        rule: WeightRule | str | dict[str, Any] | None = None,
        generator: Generator | str | dict[str, Any] | None = None,
        seed: int = 0,
        only: str | Sequence[str] | None = None,
        skip: str | Sequence[str] = (),
        bound: Callable[[int], float] | None = None,
        scaler: torch.amp.GradScaler | None = None,
        process_group: Any = None,
    ) -> None:
        tester, weight_rule = Tester.parse(method), WeightRule.parse(rule)
        maker = Generator.parse(generator)
        _check_kinds(optimiser, model, tester, weight_rule, maker)
        anatomy = Anatomy(model, None if only is None else as_list(only), as_list(skip))
        self.optimiser, self.method, self.rule = optimiser, tester, weight_rule
        self.scaler = scaler
        held = {id(each) for group in optimiser.param_groups for each in group["params"]}
        if held.isdisjoint(map(id, anatomy.parameters.values())):
            raise ValueError("the optimiser is of another model: it holds no parameter of this one")
        if len(anatomy.matrices) < (2 if self._needs_units else 1):
            raise ValueError("there is nothing to tend: the model has no hidden layer")
        key = int(
            randomness.generator(seed, "evaluation", 0, "replacements").integers(2**32)
        )  # As run 0's.
        self._tending = Tending(optimiser, anatomy, tester, weight_rule, maker, key, bound)
        self._tending.ranks.group = process_group or anatomy.process_group
        Optimizer.__setstate__(self, {})  # Makes the places for its hooks.
        weakref.finalize(self, self._tending.hooks.remove).atexit = False  # type: ignore[misc]

    @property
    def _needs_units(self) -> bool:
        return bool(self.method or not self.rule)

    @property
    def _step_supports_amp_scaling(self) -> bool:
        """A `GradScaler` asks this before each step."""
        self._tending.is_scaled = True
        return False

    def step(self, closure: Any = None, *, error: Any = None) -> Any:  # type: ignore[override]
        """`error` is what hooks read as `net.error`: one number, or one for each sample.

        By default it comes from the loss's gradient, as for a mean squared error or cross-entropy.
        """
        tending = self._tending
        if "net.error" in tending.wants and tending.is_scaled and not self.scaler and error is None:
            raise ValueError("net.error comes from gradients, which are scaled: pass scaler=")
        before = tending.before_step()
        loss = self.optimiser.step(closure) if closure else self.optimiser.step()
        if tending.clock or any(p.grad is not None for p in tending.anatomy.parameters.values()):
            tending.after_step(before, error, self.scaler.get_scale() if self.scaler else 1)
            if self._needs_units and not tending.has_tended:
                raise ValueError(
                    "\n  ".join(["there is nothing to tend:", *reports.lines(tending)])
                )
        return loss

    def zero_grad(self, set_to_none: bool = True) -> None:
        """A pass whose gradients are thrown away counts for nothing."""
        self.optimiser.zero_grad(set_to_none)
        self._tending.watchers.clear()

    def add_param_group(self, param_group: dict[str, Any]) -> None:
        self.optimiser.add_param_group(param_group)
        self._tending.follow_changes()

    def diagnostics(self) -> pd.DataFrame:
        """A row for each layer, from the latest steps of training."""
        return reports.diagnostics(self._tending)

    def state_dict(self) -> dict[str, Any]:
        """The optimiser's, with one more key. So a plain optimiser can load it too."""
        return self.optimiser.state_dict() | {"plastic": checkpoints.saved(self._tending)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """A plain optimiser's loads too, and leaves the rest as it is."""
        if "plastic" in state_dict:
            checkpoints.check(self._tending, state_dict["plastic"])
        checkpoints.check_shapes(self.optimiser, state_dict)
        self.optimiser.load_state_dict({k: v for k, v in state_dict.items() if k != "plastic"})
        if "plastic" in state_dict:
            checkpoints.restore(self._tending, state_dict["plastic"])

    def __getstate__(self) -> Any:
        raise TypeError("a Plastic cannot be copied or pickled: use its state_dict")

    def __repr__(self) -> str:
        head = (
            f"Plastic({type(self.optimiser).__name__}, method={self.method!r}, rule={self.rule!r})"
        )
        return "\n  ".join([head, *reports.lines(self._tending)])


def _check_kinds(optimiser: Any, model: Any, method: Any, rule: Any, generator: Any) -> None:
    given = {
        "optimiser": (optimiser, Optimizer),
        "model": (model, nn.Module),
        "method": (method, Tester),
        "rule": (rule, WeightRule),
        "generator": (generator, Generator),
    }
    for name, (value, kind) in given.items():
        if not isinstance(value, kind) and (value is not None or name in ("optimiser", "model")):
            raise TypeError(f"{name} must be an instance of {kind.__name__}, not {value!r:.60}")
    if generator and not method:
        raise ValueError("generator has no effect without a method, to ask for units")
    if isinstance(optimiser, torch.optim.LBFGS) and (method or rule):
        raise ValueError("LBFGS has no state for each weight, so none could start afresh")
