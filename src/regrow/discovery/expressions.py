"""Arithmetic on named fields, as data: the form in which every engine gets a hook."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from regrow.core.digests import digest

# Operations have the names of NumPy's functions, or else of `math`'s.
# `fma(a, b, c)` is `a * b + c`, rounded once.
COMPARISONS = {"less", "less_equal", "greater", "greater_equal", "equal", "not_equal"}
LOGIC = {"logical_and", "logical_or", "logical_xor", "logical_not"}
ARITHMETIC = {
    *("add", "subtract", "multiply", "divide", "negative", "absolute", "fma", "where"),
    *("floor", "ceil", "trunc", "rint", "sqrt", "copysign", "power", "remainder", "floor_divide"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "logaddexp", "hypot"),
    *("fmod", "erf", "erfc"),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
}
OPERATIONS = COMPARISONS | LOGIC | ARITHMETIC


@dataclass(unsafe_hash=True)
class Expression:
    """An operation on other expressions, a "field" with its name, or a "number" with its value."""

    operation: str = field(compare=False)
    operands: tuple[Any, ...] = field(compare=False, repr=False)
    digest: str = field(init=False)  # Equal arithmetic has one digest, however it was written.

    def __post_init__(self) -> None:
        self.digest = digest(self.operation, self.operands)

    @property
    def is_condition(self) -> bool:
        return self.operation in COMPARISONS | LOGIC


def evaluator(read: Callable[[str], Any], apply: Callable[..., Any]) -> Callable[[Expression], Any]:
    """An engine says how to `read(field)` and `apply(operation, *operands)`. Numbers are floats."""

    @cache
    def evaluate(expression: Expression) -> Any:
        if expression.operation == "number":
            return expression.operands[0]
        if expression.operation == "field":
            return read(expression.operands[0])
        return apply(expression.operation, *map(evaluate, expression.operands))

    return evaluate


@cache
def choose(condition: Expression, yes: Expression, no: Expression) -> Expression:
    """`yes if condition else no`, with the work that both branches share done once."""
    if yes == no:
        return yes
    pairs = list(zip(yes.operands, no.operands, strict=False))
    is_shared = yes.operation == no.operation and yes.operation in ARITHMETIC
    if is_shared and not any(a != b and a.is_condition for a, b in pairs):
        return Expression(yes.operation, tuple(choose(condition, a, b) for a, b in pairs))
    return Expression("where", (condition, yes, no))
