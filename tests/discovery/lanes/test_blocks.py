"""However a block is laid out, a learner has the same bits."""

import pytest

from regrow import store
from regrow.discovery import GCFD, PRR, AdaptableContinualBackprop, Learner, simulate
from regrow.discovery.lanes.packing import pack
from regrow.discovery.tasks.streams import Streams

NET = dict(activation="logistic", features=19, feature_step=0.2, output_step=0.01, hidden_bias=True)
CASES = {
    "noisy": dict(method=AdaptableContinualBackprop(rate=0.01, age=5), rule="ShrinkAndPerturb"),
    "fixed": dict(feature_step=0, method=PRR(rate=0.01), generator="PerturbedCopy"),
}


@pytest.mark.parametrize(("case", "inputs", "runs"), [("noisy", 7, 1), ("fixed", 3, 3)])
def test_features_side_by_side_or_looked_up_change_no_bit(case, inputs, runs):
    task, learner = GCFD(inputs=inputs, subtasks=3, length=1000), Learner(**NET | CASES[case])
    few, full = (next(pack(Streams(task, 0, ""), {0: learner}, n))[0] for n in (runs, 16))
    assert few.abreast > full.abreast == 1
    assert (few.looks_up, full.looks_up) == (False, case == "fixed")
    part, whole = (simulate(task, {case: learner}, runs=n, weights=True) for n in (runs, 16))
    assert part.replacements.min() > 100
    assert store.digest(part) == store.digest(whole.sel(run=part.run))
