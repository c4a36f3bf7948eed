"""The default grower against river, with labels 100 rows late. Run it on an idle machine.

python benchmarks/late_labels.py FOLDER            errors and times; FOLDER holds CSV files
python benchmarks/late_labels.py FOLDER --tuning   errors at other settings, on the tuning streams
"""

import argparse
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from drifting import DELAY, SEEDING_SHARE, for_evaluation, for_tuning, rivals, river_error, seeded
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits
from timing import seconds

from regrow.feedback import Committee, Frozen, GrowingClassifier, LastLabel, evaluate

CANDIDATES = [{}, {"caution": 2}, {"caution": 3}, {"trees": 8}, {"trees": 32}]


def timed(function):
    start = time.perf_counter()
    return function(), time.perf_counter() - start


class Stream:
    def __init__(self, x, y):
        y, cut = np.unique(y, return_inverse=True)[1], round(SEEDING_SHARE * len(y))
        self.seeding, self.x, self.y = (x[:cut], y[:cut]), x[cut:], y[cut:]
        self.model = HistGradientBoostingClassifier(random_state=0).fit(*self.seeding)

    def grower(self, strategy=None):
        return GrowingClassifier(self.model, strategy, seeding_data=self.seeding)

    def ours(self, strategy=None):
        """Percent wrong, and seconds. Those include the members' learning of the seeding rows."""
        run = partial(evaluate, self.grower(strategy), self.x, self.y, delay=DELAY)
        history, spent = timed(run)
        return 100 - 100 * float(history.correct.mean()), spent

    def theirs(self):
        """The same for each of river's learners, but their seeding is not timed."""
        (x, y), found = self.seeding, {}
        rows, labels = self.x.to_dict("records"), self.y.tolist()
        for name, learner in rivals(max(*y, *labels) + 1).items():
            seeded(learner, x.to_dict("records"), y.tolist())
            found[name] = timed(partial(river_error, learner, rows, labels))
        return found

    def median_answer(self, count=1000):
        """Seconds for `observe`, given a row of the DataFrame, with labels coming in between."""
        grower, spent = self.grower(), []
        for number in range(min(count, len(self.y))):
            spent.append(seconds(partial(grower.observe, self.x.iloc[number])))
            grower.teach(self.x.iloc[number], self.y[number])
        return np.median(spent)


def compared(stream):
    stream.median_answer(20)  # Loads the kernels, or on first use compiles them.
    (error, spent), theirs = stream.ours(), stream.theirs()
    errors = {name: each[0] for name, each in theirs.items()}
    return {
        "rows": len(stream.y),
        "frozen": stream.ours(Frozen())[0],
        "last label": stream.ours(LastLabel())[0],
        **errors,
        "ours": error,
        "ours / river's best": error / min(errors.values()),
        "time / forest's": spent / theirs["forest"][1],
        "observe (ms)": 1000 * stream.median_answer(),
    }


def at_ten_times_the_rows(stream):
    for times in (1, 10):
        x, y, grower = pd.concat([stream.x] * times), np.tile(stream.y, times), stream.grower()
        spent = seconds(partial(evaluate, grower, x, y, delay=DELAY))
        tracemalloc.start()
        grower = stream.grower()
        evaluate(grower, x, y, delay=DELAY)
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        print(f"{len(y):,} rows: {1e6 * spent / len(y):.0f} µs each; it holds {held / 1e6:.1f} MB")


def main(folder, tuning):
    streams = {n: Stream(*each) for n, each in (for_tuning if tuning else for_evaluation)(folder)}
    if tuning:
        errors = {
            name: {str(each or "default"): s.ours(Committee(**each))[0] for each in CANDIDATES}
            for name, s in streams.items()
        }
        table = pd.DataFrame(errors).T
    else:
        table = pd.DataFrame({name: compared(each) for name, each in streams.items()}).T
    with np.errstate(divide="ignore"):
        table.loc["geometric mean"] = np.exp(np.log(table).mean())
    print(table.to_markdown(floatfmt=".2f"))
    if not tuning:
        at_ten_times_the_rows(next(iter(streams.values())))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true")
    with threadpool_limits(1):
        main(**vars(parser.parse_args()))
