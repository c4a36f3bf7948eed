"""What a step does to one weight: the optimiser, then the rule, as one set of expressions.

It also finds what work an engine can spare. Settings are named "optimiser.…" and "rule.…" here.
"""

from collections.abc import Callable, Mapping
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

from regrow.discovery.expressions import (
    STATISTICS,
    Expression,
    evaluator,
    field,
    fields_in,
    rebuilt,
)
from regrow.discovery.programs import Program

DESCENT = field("weight.descent")
# What is the same for all of a layer's weights.
SHARED = ("rule.", "optimiser.", "net.", "weight.step", "weight.fan_in", "weight.layer")


class Statistic(NamedTuple):
    scope: str  # "feature", "layer" or "net".
    kind: str  # "mean", "sum" or "max".
    term: Expression


class Update(NamedTuple):
    change: Expression
    traces: tuple[tuple[str, Expression], ...]  # The new value of each "weight.traces.NAME".
    statistics: tuple[Statistic, ...]  # Read as "statistic.0" and so on.
    by_age: tuple[Expression, ...]  # What depends on a weight's age alone: "by_age.0" and so on.

    @property
    def reads(self) -> set[str]:
        terms = (each.term for each in self.statistics)
        return set(fields_in((self.change, *dict(self.traces).values(), *terms, *self.by_age)))

    @property
    def is_linear(self) -> bool:
        """Whether, with no gradient, it adds only shared multiples of `value` and `initial`.

        Then an engine can leave such weights alone, and make up for it when they are next used.
        """
        kind = evaluator(_kind_of_field, _kind_of_operation)(self.change)
        return not self.traces and _kind(kind) in ("zero", "linear")

    @property
    def is_steady(self) -> bool:
        """Whether a weight that it has left alone, with no gradient, stays so until it has one."""
        varying = ("net.", "weight.noise", "weight.fresh", "weight.traces", "by_age", "statistic")
        return not any(name.startswith(varying) for name in self.reads)


@cache
def update_of(optimiser: Program, rule: Program) -> Update:
    change, traces = DESCENT, dict[str, Expression]()
    for owner, program in {"optimiser": optimiser, "rule": rule}.items():
        if not (hooks := dict(program.hooks)):
            continue
        kept = {f"weight.traces.{name}": f"{owner}_{name}" for name in program.weight_traces}
        names = {f"self.{name}": field(f"{owner}.{name}") for name in program.settings}
        names |= {name: field(f"weight.traces.{own}") for name, own in kept.items()}
        names["weight.descent"] = change
        new = [_renamed(each, names) for each in hooks["trace_weight"]]
        traces |= zip(kept.values(), new, strict=True)
        change = _renamed(hooks["change"][0], names | dict(zip(kept, new, strict=True)))
    return _lifted(change, traces)


@cache
def birth_of(generator: Program) -> Update:
    """Likewise for a new weight, whose first value is the `change`."""
    return _lifted(dict(generator.hooks)["incoming"][0], {})


def gate_of(rule: Program) -> Expression | None:
    """For a rule that acts only now and then: a number that is not 0 at those steps."""
    change = update_of(Program(), rule).change
    if rule.weight_traces or change.operation != "where" or DESCENT not in change.operands:
        return None
    condition, *branches = change.operands
    if not all(name.startswith(("rule.", "net.")) for name in fields_in((condition,))):
        return None
    acts = (Expression("number", (float(each != DESCENT),)) for each in branches)
    return Expression("where", (condition, *acts))


def evaluator_of(
    fields: Mapping[str, Any], net: Any, settings: Any, apply: Callable[..., Any]
) -> Callable[[Expression], Any]:
    """`settings` has a `rule` and an `optimiser`, and `fields` what is a weight's own."""

    def read(name: str) -> Any:
        owner, _, rest = name.partition(".")
        if owner in ("rule", "optimiser"):
            return attrgetter(name)(settings)
        return attrgetter(rest)(net) if owner == "net" else fields[name]

    return evaluator(read, apply)


def _renamed(expression: Expression, names: dict[str, Expression]) -> Expression:
    return rebuilt(expression, lambda e: names.get(e.operands[0]) if e.is_field else None)


def _lifted(change: Expression, traces: dict[str, Expression]) -> Update:
    """Takes out the parts that are not worked out for each weight."""
    statistics: dict[Statistic, int] = {}
    by_age: dict[Expression, int] = {}

    def lift(part: Expression) -> Expression | None:
        if part.operation in STATISTICS:
            scope, kind = part.operation.split("_")
            found = Statistic(scope, kind, rebuilt(part.operands[0], lift))
            return field(f"statistic.{statistics.setdefault(found, len(statistics))}")
        varying = {n for n in fields_in((part,)) if not n.startswith(("rule.", "optimiser."))}
        if varying == {"weight.age"} and not (part.is_condition or part.scopes):
            return field(f"by_age.{by_age.setdefault(part, len(by_age))}")
        return None

    lifted = tuple((name, rebuilt(each, lift)) for name, each in traces.items())
    return Update(rebuilt(change, lift), lifted, tuple(statistics), tuple(by_age))


# How a number depends on a weight with no gradient: "zero", "shared", "linear" or "other".
def _kind(found: Any) -> str:
    return found if isinstance(found, str) else "shared" if found else "zero"


def _kind_of_field(name: str) -> str:
    if name in ("weight.descent", "weight.gradient"):
        return "zero"
    if name in ("weight.value", "weight.initial"):
        return "linear"
    return "shared" if name.startswith(SHARED) else "other"


def _kind_of_operation(operation: str, *operands: Any) -> str:
    kinds = list(map(_kind, operands))
    again: Callable[..., str] = _kind_of_operation
    if operation == "fma":
        return again("add", again("multiply", *kinds[:2]), kinds[2])
    if operation == "where":
        if kinds[1:] == ["zero", "zero"] or kinds[0] == "shared":
            return again("add", *kinds[1:])
        return "other"
    if operation in ("add", "subtract", "negative"):
        found = set(kinds) - {"zero"} or {"zero"}
        return found.pop() if len(found) == 1 else "other"
    if operation == "multiply" and "zero" in kinds:
        return "zero"
    if operation in ("multiply", "divide") and kinds[1] == "shared":
        return kinds[0]
    if operation == "multiply" and kinds[0] == "shared":
        return kinds[1]
    return "shared" if set(kinds) <= {"zero", "shared"} else "other"
