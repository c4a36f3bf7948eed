"""A model's modules and tensors by name, and which of them may be touched."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from regrow.torch.graph.findings import Findings, Layer
from regrow.torch.graph.reading import bias_name, layer_name

PLAIN_MODULES = "Conv1d", "Conv2d", "Conv3d", "Conv1D"  # The last is GPT-2's linear layer.


class Anatomy:
    """Names are the same whether or not the model is compiled or wrapped."""

    def __init__(self, model: nn.Module, only: Sequence[str] | None, skip: Sequence[str]) -> None:
        self.process_group = None
        while (is_shared := isinstance(model, DistributedDataParallel)) or hasattr(
            model, "_orig_mod"
        ):
            self.process_group = model.process_group if is_shared else self.process_group
            model = getattr(model, "module" if is_shared else "_orig_mod")
        if isinstance(model, nn.DataParallel):
            raise ValueError("DataParallel is not supported: use DistributedDataParallel")
        self.model, self.only, self.skip = model, only, skip
        self.held: set[int] = set()
        self.look()
        for pattern in [*(only or ()), *skip]:
            if not any(_matches(layer_name(name), [pattern]) for name in self.matrices):
                known = ", ".join(dict.fromkeys(map(layer_name, self.matrices)))
                raise ValueError(f"no layer matches {pattern!r}; there are {known}")

    def look(self) -> None:
        model = self.model
        self.modules = {_plain(name): each for name, each in model.named_modules()}
        if scripted := [
            k for k, m in self.modules.items() if isinstance(m, torch.jit.ScriptModule)
        ]:
            raise ValueError(f"{scripted[0] or 'the model'} is TorchScript, which hides its graph")
        self.parameters = {_plain(name): each for name, each in model.named_parameters()}
        self.names = {id(each): name for name, each in self.parameters.items()}
        if lazy := [k for k, each in self.parameters.items() if nn.parameter.is_lazy(each)]:
            raise ValueError(f"{lazy[0]} has no shape yet: run the model once first")
        self.matrices = [name for name, each in self.parameters.items() if each.ndim > 1]

    @property
    def has_changed(self) -> bool:
        """Such as by a new head."""
        return self.names.keys() != set(map(id, self.model.parameters()))

    @property
    def tensors(self) -> dict[str, Tensor]:
        """Moving a model makes new buffers."""
        return self.parameters | {_plain(name): each for name, each in self.model.named_buffers()}

    def is_chosen(self, layer: str) -> bool:
        return (self.only is None or _matches(layer, self.only)) and not _matches(layer, self.skip)

    def is_fixed(self, name: str) -> str | None:
        """Why a parameter must not change."""
        if (parameter := self.parameters.get(name)) is None:
            return None
        if not parameter.requires_grad:
            return f"{name} is frozen"
        return None if id(parameter) in self.held else f"the optimiser does not hold {name}"

    def objection(self, findings: Findings, wants: set[str]) -> Callable[[Layer], str | None]:
        def reason(layer: Layer) -> str | None:
            if not self.is_chosen(layer.name):
                return "it was not chosen"
            if "feature.slope" in wants and not all(sight.source for _, sight in layer.sights):
                return "the tester reads slopes, and its activation's input cannot be seen"
            if "new.input" in wants and not self._shows_input(layer, findings):
                return "the generator reads its input, which is not that of one plain module"
            return next(filter(None, (self.is_fixed(part.name) for part in layer.parts)), None)

        return reason

    def _shows_input(self, layer: Layer, findings: Findings) -> bool:
        module = self.modules.get(findings.makers.get(layer.name, [None])[0] or "")
        is_plain = isinstance(module, nn.Linear) or type(module).__name__ in PLAIN_MODULES
        weights = [part for part in layer.parts if part.use.role == "incoming"]
        return is_plain and getattr(module, "groups", 1) == 1 and len(weights) == 1

    def fan_in(self, name: str, findings: Findings) -> int:
        if isinstance(self.modules.get(name.rpartition(".")[0]), nn.Embedding):
            return 1  # One input at a time is not 0.
        axes = (use.axis for use in findings.uses.get(name, []) if use.role == "incoming")
        return self.parameters[name].numel() // self.parameters[name].shape[next(axes, 0)]

    def ruled(self, findings: Findings) -> dict[str, tuple[int, int]]:
        """The weights and biases that a rule may act on, with their fan-ins and layers' numbers.

        Layers are counted in the order in which the model first used them. Norms are no layers.
        """
        layers = {
            name: layer_name(name.replace("_hh", "_ih"))
            for name in self.matrices
            if not any(use.role in ("zero", "one") for use in findings.uses.get(name, []))
        }
        in_order = dict.fromkeys(layers[k] for k in [*findings.uses, *layers] if k in layers)
        numbers, found = {layer: n for n, layer in enumerate(in_order, 1)}, {}
        for name, layer in layers.items():
            if self.is_chosen(layer):
                found[name] = self.fan_in(name, findings), numbers[layer]
                bias = bias_name(name)
                found |= {bias: found[name]} if bias in self.parameters else {}
        return {name: about for name, about in found.items() if not self.is_fixed(name)}


def _plain(name: str) -> str:
    return name.replace("._orig_mod", "")


def _matches(layer: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(layer, each) or fnmatchcase(layer, f"{each}.*") for each in patterns)
