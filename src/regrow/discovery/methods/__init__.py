"""The built-in plug-ins. They know no engine."""

from regrow.discovery.methods.activations import Identity, Logistic, ReLU, SoftSign, Tanh
from regrow.discovery.methods.rules import L2, L2Init, Regrowth, ShrinkAndPerturb, WeightClipping
from regrow.discovery.methods.testers import (
    PRR,
    RGT,
    AdaptableContinualBackprop,
    ContinualBackprop,
    ReDo,
)
