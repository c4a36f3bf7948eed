"""Turns a function of numbers into expressions, by running it on values that note what it does.

An `if` on such a value has no answer yet. So the function is run once for each way through its
branches, and the results are joined by `where`.
"""

import builtins
import dis
import math
import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial, reduce
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from regrow.discovery.expressions import LOGIC, OPERATIONS, Expression, choose

MAX_BRANCHES = 10  # On one way through a function; the ways double with each.
DECIDED: ContextVar[dict[Expression, bool]] = ContextVar("decided")
ORDERS = dict(less="<", less_equal="<=", greater=">", greater_equal=">=", equal="=", not_equal="<>")


class Undecided(BaseException):
    """A run has reached a new branch. It is no `Exception`, so a hook's `except` lets it pass."""


class Traced(NDArrayOperatorsMixin):
    def __init__(self, expression: Expression) -> None:
        self.expression = expression

    def __array_ufunc__(self, ufunc: Any, _: str, *operands: Any, out: Any = ()) -> Any:
        if any(each is not operands[0] for each in out):  # Only `x += 1` may have one.
            raise TypeError(f"{ufunc.__name__} takes {ufunc.nin} number(s) here")
        return apply(ufunc.__name__, *operands)

    def __array_function__(self, function: Any, _: Any, operands: Any, named: Any) -> Any:
        return apply(function.__name__, *operands, **named)

    def __round__(self) -> Any:
        return apply("rint", self)

    def __index__(self) -> int:
        raise TypeError("a field is no plain number here: use operators and NumPy's functions")

    def __bool__(self) -> bool:
        """Earlier branches may settle this one: after `x > 0` has failed, `x <= 0` holds."""
        condition, possible = _condition(self), set("<=>")
        if condition in DECIDED.get():
            return DECIDED.get()[condition]
        for earlier, held in DECIDED.get().items():
            if earlier.operands == condition.operands and earlier.operation in ORDERS:
                possible = {way for way in possible if (way in ORDERS[earlier.operation]) == held}
        answers = {way in ORDERS.get(condition.operation, "<") for way in possible}
        if len(answers) > 1 or condition.operation not in ORDERS:
            raise Undecided(condition)
        return answers.pop()


def fma(factor: Any, other: Any, addend: Any) -> Any:
    """`factor * other + addend`, which the compiled engines round once."""
    if not any(isinstance(each, Traced) for each in (factor, other, addend)):
        return factor * other + addend  # So that a hook can be tried on plain numbers.
    return apply("fma", factor, other, addend)


class Statistics(NamedTuple):
    mean: float
    sum: float
    max: float
    min: float


def of_layer(term: float) -> Statistics:
    """In a rule's `change`: over the layer's weights or, for a bias, over the layer's biases."""
    return _statistics("layer", term)


def of_net(term: float) -> Statistics:
    """In a rule's `change`: over all the weights and biases that learn."""
    return _statistics("net", term)


def of_feature(term: float) -> Statistics:
    """In a generator's `incoming`: over the new feature's incoming weights, less its bias."""
    return _statistics("feature", term)


def _statistics(scope: str, term: Any) -> Statistics:
    def over(kind: str, each: Any) -> Any:
        return Traced(Expression(f"{scope}_{kind}", (_number(each),)))

    if _number(term).scopes:
        raise TypeError("a statistic cannot be taken of another")
    return Statistics(over("mean", term), over("sum", term), over("max", term), -over("max", -term))


# What is written in terms of other operations, so that no engine needs to know it.
REWRITTEN: dict[str, Callable[..., Any]] = {
    "minimum": lambda a, b: apply("where", b < a, b, a),
    "maximum": lambda a, b: apply("where", b > a, b, a),
    "clip": lambda a, a_min, a_max: np.minimum(
        a if a_min is None else np.maximum(a, a_min), math.inf if a_max is None else a_max
    ),
    "sign": lambda a: (a > 0) - (a < 0),
    "square": lambda a: a * a,
    "reciprocal": lambda a: 1 / a,
    "positive": lambda a: a,
    "fabs": abs,
    "round": np.rint,
    "fmin": np.minimum,
    "fmax": np.maximum,
    "expit": lambda a: 1 / (1 + np.exp(-a)),
    "heaviside": lambda a, b: (a > 0) + (a == 0) * b,
    "isnan": lambda a: a != a,
    "isinf": lambda a: abs(a) == math.inf,
    "isfinite": lambda a: abs(a) < math.inf,
    "bitwise_and": np.logical_and,
    "bitwise_or": np.logical_or,
    "bitwise_xor": np.logical_xor,
    "invert": np.logical_not,
}


def apply(operation: str, *operands: Any, **named: Any) -> Any:
    if operation in REWRITTEN:
        return REWRITTEN[operation](*operands, **named)
    if operation not in OPERATIONS:
        raise TypeError(f"np.{operation} is not among the functions that engines have")
    if operation == "power" and isinstance(operands[1], int | float) and operands[1] in range(1, 9):
        return math.prod(operands[:1] * int(operands[1]))  # Far quicker than a library's power.
    if len(operands) > 2 + (operation in ("fma", "where")):
        raise TypeError(f"{operation} takes fewer numbers here")
    conditions = len(operands) if operation in LOGIC else operation == "where"
    typed = [*map(_condition, operands[:conditions]), *map(_number, operands[conditions:])]
    return Traced(Expression(operation, tuple(typed)))


def _number(value: Any) -> Expression:
    if isinstance(value, int | float | np.generic | np.ndarray):
        return Expression("number", (float(value),))
    if not isinstance(value, Traced):
        raise TypeError(f"{value!r} is not a number")
    return (
        apply("where", value, 1, 0).expression
        if value.expression.is_condition
        else value.expression
    )


def _condition(value: Any) -> Expression:
    is_one = isinstance(value, Traced) and value.expression.is_condition
    return (value if is_one else apply("not_equal", value, 0)).expression


def trace(function: Callable[..., Any], count: int, *arguments: Any) -> tuple[Expression, ...]:
    """The `count` numbers that the function returns. Its arguments hold `Traced` values."""

    def explore(decided: dict[Expression, bool]) -> tuple[Expression, ...]:
        DECIDED.set(decided)
        try:
            returned = function(*arguments)
        except Undecided as branch:
            (condition,) = branch.args
        else:
            values = returned if isinstance(returned, tuple | list) else [returned]
            if len(values) != count or returned is None:
                raise TypeError(f"it must return {count} number(s) on every way through it")
            return tuple(map(_number, values))
        if len(decided) == MAX_BRANCHES:
            raise TypeError(f"it has over {MAX_BRANCHES} branches in a row: use np.where")
        yes, no = (explore(decided | {condition: answer}) for answer in (True, False))
        return tuple(map(partial(choose, condition), yes, no))

    function = _traceable(function)
    return explore({})


def _on_traced(plain: Callable[..., Any], traced: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values, **named: (
        traced if any(isinstance(each, Traced) for each in values) and not named else plain
    )(*values, **named)


# Python's own functions want real numbers, or would branch. A hook gets these in their place.
TWINS: dict[Any, Callable[..., Any]] = {
    min: lambda *values: reduce(REWRITTEN["minimum"], values),
    max: lambda *values: reduce(REWRITTEN["maximum"], values),
    int: np.trunc,
    math.pow: np.power,
    **dict.fromkeys([float, np.float32, np.float64], lambda value: Traced(_number(value))),
    **{
        getattr(math, short): partial(apply, name)
        for name in OPERATIONS | REWRITTEN.keys()
        if hasattr(math, short := name.replace("arc", "a")) and name not in ("fma", "remainder")
    },
    math.log: lambda value, *base: np.log(value) / np.log(*base) if base else np.log(value),
}


def _traceable(value: Any) -> Any:
    """A copy that sees the `TWINS`, as do the functions that it calls. The original stays."""
    value = getattr(value, "py_func", value)  # What a user has compiled with Numba.
    if isinstance(value, ModuleType):
        return _Through(value)
    if isinstance(value, MethodType) and isinstance(value.__func__, FunctionType):
        return MethodType(_traceable(value.__func__), _Through(value.__self__))
    if any(value is plain for plain in TWINS):
        return _on_traced(value, TWINS[value])
    if not isinstance(value, FunctionType) or value.__module__ == __name__:
        return value
    if str(value.__module__).partition(".")[0] in {"numpy", "pydantic", *sys.stdlib_module_names}:
        return value

    for each in dis.get_instructions(value):
        is_outer = each.opname == "STORE_DEREF" and each.argval in value.__code__.co_freevars
        if is_outer or each.opname == "STORE_GLOBAL":
            raise TypeError(f"it cannot set a variable outside itself ({each.argval}): use traces")

    def call(*arguments: Any, **named: Any) -> Any:
        scope = vars(builtins) | value.__globals__
        names = {name: _traceable(scope[name]) for name in scope.keys() & names_in(value.__code__)}
        cells = tuple(CellType(_traceable(each.cell_contents)) for each in value.__closure__ or ())
        copy = FunctionType(value.__code__, scope | names, None, value.__defaults__, cells)
        return copy(*arguments, **(value.__kwdefaults__ or {}) | named)

    return call


def names_in(code: CodeType) -> set[str]:
    inner = (names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    return set(code.co_names).union(*inner)


class _Through:
    """A module or a plug-in, whose functions come out traceable."""

    def __init__(self, inner: Any) -> None:
        object.__setattr__(self, "inner", inner)

    def __getattribute__(self, name: str) -> Any:
        return _traceable(getattr(object.__getattribute__(self, "inner"), name))

    def __setattr__(self, name: str, _: Any) -> None:
        raise TypeError(f"it cannot set {name}: what a hook remembers goes in traces")
