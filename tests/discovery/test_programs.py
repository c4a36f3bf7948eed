"""Hooks as people write them, against plain Python; and their slips."""

import math
from math import log1p

import numpy as np
import pytest
from numba import njit

from regrow.discovery import GCFD, L2, RGT, Activation, Learner, WeightRule, simulate
from regrow.discovery.expressions import ARITHMETIC
from regrow.discovery.programs import program_of

TASK = GCFD(subtasks=1, length=50, window=1)
NET = dict(activation="tanh", features=5, feature_step=0.1, output_step=0.02)
HALF = 0.5


def squash(value, by=1):
    return value / (by + abs(value)) if value > -1 else math.tanh(value)


def staircase(z):
    total = 0
    for level in (-1, 0, 0.5, 2):
        if z > level:
            total += z * level
    return total


def both_ways(z):
    if z > 0:
        answer = z
    if z <= 0:
        answer = -2 * z
    return answer


FUNCTIONS = [
    squash,
    staircase,
    both_ways,
    njit(lambda z: z * z),
    lambda z: squash(squash(z, by=2)),
    lambda z: 1 if -1 < z < 1 and z != 0.25 else 0,
    lambda z: min(z, 1) + max(z, 0, z * z) + min([z, HALF]),
    lambda z: np.sqrt(abs(z)) + np.exp(z) + math.exp(-z) + log1p(z * z),
    lambda z: z**2 + z**3 + abs(z) ** 0.5 + 2**z + z**-1 + z**0,
    lambda z: z % 1 + z // 1 + int(z) + round(z) + float(z > 0) + math.floor(z),
    lambda z: z * (z > 0) + ((z > -1) & (z < 1)) + (not z > 1) + np.float32(2) * z,
    lambda z: np.where(z > 0, z, 0.1 * z) + np.clip(z, -1, 1) + np.sign(z) + np.maximum(z, 0),
    lambda z: math.erf(z) + 2 * math.erfc(z) + math.log(abs(z), 2) + np.heaviside(z, 0.5),
    lambda z: sum(min(z, n) for n in range(20)),
]


def slopes_in_the_kernel(function, z):
    """One input of 1 or 0, so the mean derivative is half of the function at z and at 0."""

    class Probe(Activation):
        z: float

        def respond(self, unused):
            return 0, function(self.z)

    learners = {str(v): Learner(**NET | {"activation": Probe(z=v), "features": 1}) for v in z}
    task = GCFD(inputs=1, subtasks=1, length=1, window=1)
    return simulate(task, learners).mean_derivative.values.ravel()


@pytest.mark.parametrize("function", FUNCTIONS)
def test_the_kernel_gives_what_python_does(function):
    z = np.random.default_rng(0).normal(0, 2, 16).astype(np.float32).tolist()
    expected = [function(value) for value in z]
    np.testing.assert_allclose(slopes_in_the_kernel(function, z), expected, rtol=2e-5, atol=1e-6)


def test_the_kernel_has_every_operation():
    def all_of_them(z):
        ufuncs = [
            getattr(np, name)
            for name in sorted(ARITHMETIC - {"fma", "where", "arccosh", "erf", "erfc"})
        ]
        return np.arccosh(1 + z) + sum(f(*[z, 0.3][: f.nin]) for f in ufuncs)

    z = [0.125, 0.45, 0.8]
    np.testing.assert_allclose(slopes_in_the_kernel(all_of_them, z), [*map(all_of_them, z)], 1e-5)


def test_a_hook_may_use_its_own_methods_and_its_parents():
    class Roundabout(L2):
        @property
        def one(self):
            return 1

        def limited(self, value):
            return min(value, math.sqrt(self.strength + 1e9))

        def change(self, weight, net):
            return self.limited(super().change(weight, net)) * self.one

    data = simulate(TASK, {repr(r): Learner(**NET, rule=r) for r in (L2(), Roundabout())})
    assert data.mean_error[0] == data.mean_error[1]


def test_a_changed_constant_is_seen_by_the_next_call(monkeypatch):
    class Scaled(WeightRule):
        def change(self, weight, net):
            return HALF * weight.descent

    learners = {"": Learner(**NET, rule=Scaled())}
    before = simulate(TASK, learners).mean_error
    monkeypatch.setitem(globals(), "HALF", 0.25)
    assert simulate(TASK, learners).mean_error != before


def test_a_program_knows_what_it_reads():
    assert program_of(L2()).reads == (
        "self.strength",
        "weight.descent",
        "weight.step",
        "weight.value",
    )
    assert program_of(L2(strength=1)) == program_of(L2())


def counts(self, weight, net):
    global HALF
    HALF += 1
    return HALF


def remembers(self, weight, net):
    self.last = weight.value


@pytest.mark.parametrize(
    ("parent", "body", "message"),
    [
        (WeightRule, {"chnage": lambda self, weight, net: 0}, "change"),
        (L2, {"chnage": lambda self, w, n: 0}, "chnage is never called"),
        (L2, {"update": lambda self, weight, net: 0}, "update is never called"),
        (L2, {"score": lambda self, feature, net: 0}, "score is never called"),
        (RGT, {"aproves": lambda self, score, mean_score: True}, "aproves is never called"),
        (RGT, {"score": lambda self, feature, net: feature.activity}, "trace_feature .*activity"),
        (RGT, {"score": lambda self, feature, net: feature.slope}, "only trace_feature .*slope"),
        (L2, {"change": lambda self, weight, net: net.mature}, "only count can read net.mature"),
        (L2, {"change": lambda self, weight, net: weight.valeu}, "valeu.*there are value"),
        (L2, {"change": lambda self, weight, net: self.strenght}, "strenght"),
        (L2, {"change": lambda self, weight, net: 0 if net.error > 0 else None}, "must return 1"),
        (L2, {"change": lambda self, weight, net: np.random.normal()}, "differently each time"),
        (L2, {"change": lambda self, weight, net: np.mean(weight.value)}, "np.mean is not among"),
        (L2, {"change": lambda self, weight, net: [1, 2][net.error]}, "no plain number"),
        (L2, {"change": lambda s, w, net: sum(bool(net.error > n) for n in range(40))}, "branches"),
        (L2, {"change": remembers}, "cannot set last"),
        (L2, {"change": counts}, "cannot set a variable outside"),
        (L2, {"net_traces": ("a", "b")}, "trace_net cannot be read: it must return 2"),
        (L2, {"net_traces": "clock"}, "must be a tuple"),
        (L2, {"feature_traces": ("a",)}, "no hook that could keep feature_traces"),
    ],
)
def test_a_slip_is_named(parent, body, message):
    slip = type("Slip", (parent,), body | {"__module__": __name__})
    with pytest.raises((TypeError, ValueError), match=message):
        simulate(TASK, {"": Learner(**NET, **{"method" if parent is RGT else "rule": slip()})})


def test_a_setting_that_no_hook_reads_is_refused_once_it_is_set():
    class OldestFirst(RGT):
        def score(self, feature, net):
            return -feature.age

    assert simulate(TASK, {"": Learner(**NET, method=OldestFirst(rate=0.2))}).replacements == 50
    with pytest.raises(ValueError, match=r"OldestFirst\.at_random has no effect"):
        simulate(TASK, {"": Learner(**NET, method=OldestFirst(at_random=True))})
