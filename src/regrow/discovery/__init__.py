"""The thesis: online regression on a task that keeps changing, and ways to keep learning on it."""

from regrow.discovery.activations import Identity, Logistic, ReLU, SoftSign, Tanh
from regrow.discovery.definitions import Activation, Tester, WeightRule
from regrow.discovery.learner import Learner
from regrow.discovery.methods import (
    L2,
    PRR,
    RGT,
    AdaptableContinualBackprop,
    ContinualBackprop,
    L2Init,
    ReDo,
    Regrowth,
    ShrinkAndPerturb,
    WeightClipping,
)
from regrow.discovery.simulation import samples, simulate
from regrow.discovery.tasks import GCFD, Linear, SlowlyChanging

__all__ = [
    "GCFD",
    "L2",
    "PRR",
    "RGT",
    "Activation",
    "AdaptableContinualBackprop",
    "ContinualBackprop",
    "Identity",
    "L2Init",
    "Learner",
    "Linear",
    "Logistic",
    "ReDo",
    "ReLU",
    "Regrowth",
    "ShrinkAndPerturb",
    "SlowlyChanging",
    "SoftSign",
    "Tanh",
    "Tester",
    "WeightClipping",
    "WeightRule",
    "samples",
    "simulate",
]
