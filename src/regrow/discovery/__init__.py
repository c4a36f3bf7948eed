"""Online learning on a task that keeps changing, and ways to keep discovering features."""

from regrow.discovery.definitions import Activation, Tester, WeightRule
from regrow.discovery.learner import Learner
from regrow.discovery.methods import (
    L2,
    PRR,
    RGT,
    AdaptableContinualBackprop,
    ContinualBackprop,
    Identity,
    L2Init,
    Logistic,
    ReDo,
    Regrowth,
    ReLU,
    ShrinkAndPerturb,
    SoftSign,
    Tanh,
    WeightClipping,
)
from regrow.discovery.simulation import samples, simulate
from regrow.discovery.tasks import GCFD, Linear, SlowlyChanging, Task

__all__ = [
    "simulate", "samples", "Learner", "Task", "GCFD", "Linear", "SlowlyChanging",
    "Activation", "Identity", "Logistic", "Tanh", "ReLU", "SoftSign",
    "Tester", "RGT", "PRR", "ReDo", "ContinualBackprop", "AdaptableContinualBackprop",
    "WeightRule", "L2", "ShrinkAndPerturb", "L2Init", "WeightClipping", "Regrowth",
]  # fmt: skip
