"""The built-in plug-ins. They know no engine."""

from regrow.discovery.methods.activations import Identity, Logistic, ReLU, SoftSign, Tanh
from regrow.discovery.methods.generators import Imprint, PerturbedCopy
from regrow.discovery.methods.optimisers import SGD, Adam
from regrow.discovery.methods.regrowth import Regrowth
from regrow.discovery.methods.rules import (
    L2,
    UPGD,
    L2Init,
    SelectiveReinitialisation,
    ShrinkAndPerturb,
    WeightClipping,
)
from regrow.discovery.methods.testers import (
    PRR,
    RGT,
    AdaptableContinualBackprop,
    ContinualBackprop,
    ReDo,
)
