"""The paper. Accuracy is in percent, with each sample counted once, on arrival."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise, product

import pandas as pd
import xarray as xr

from regrow.reproductions.logic import (
    Claim,
    Finding,
    Verdict,
    at_most,
    below,
    each,
    fact,
    named,
    near,
    ours,
    ratio_near,
    require,
    said,
    similar,
    throughout,
    times,
)
from regrow.reproductions.paper.published import FROZEN, QUEUE_SIZES

SIZES = QUEUE_SIZES
SHALLOW, DEEP = (4, 5), (6, 7, 8, 9, 10)
WORDS = {
    "accuracy_of_leavers": "accuracy of the rest",
    "confidence_of_leavers": "confidence of the rest",
    "confidence_wait_correlation": "rank correlation of confidence and wait",
    "confident_wait": "samples that a confident one waits",
    "weight_change": "relative change in the weights",
    "disagreement": "share of answers that changed",
}


@dataclass
class Growing:
    scores: xr.Dataset
    swapped: xr.Dataset
    scoring: str = "accuracy"
    arms: Mapping[str, str] = field(default_factory=dict)  # What stands in for an arm.

    def __post_init__(self) -> None:
        self.touched: set[str] = set()  # What claims have looked at.

    def get(self, name: str, size: int, arm: str = "basic") -> pd.Series:
        self.touched |= {arm, "swapped"} if size == 5000 else {arm}
        data = self.swapped if size == 5000 else self.scores
        values = data[name].sel(arm=self.arms.get(arm, arm), queue_size=size)
        if values.isnull().all():
            raise KeyError(arm)
        return named(values, f"queue {size:,}", arm, WORDS.get(name, name.replace("_", " ")))

    def accuracy(self, size: int, arm: str = "basic") -> pd.Series:
        self.touched.add("accuracy")
        return self.get(self.scoring, size, arm)

    def sizes_with(self, arm: str) -> list[int]:
        return self.scores.accuracy.sel(arm=arm).dropna("queue_size").queue_size.values.tolist()

    def beats(self, size: int, winner: str, loser: str) -> Finding:
        found = below(self.accuracy(size, loser), self.accuracy(size, winner))
        frozen = f"frozen {self.accuracy(size, 'frozen').mean():.2f}"
        return found if "frozen" in (winner, loser) else found.noting(frozen)

    def beats_everywhere(self, winner: str, loser: str) -> Finding:
        sizes = sorted({*self.sizes_with(winner)} & {*self.sizes_with(loser)})
        return each(sizes, lambda size: self.beats(size, winner, loser))

    def queue_gap(self, size: int) -> pd.Series:
        gap = self.get("accuracy_of_leavers", size) - self.get("accuracy", size)
        return named(gap, f"queue {size:,}", "points gained by leaving out the final queue")

    def saves_updates(self, arm: str) -> Finding:
        def at(size: int) -> Finding:
            single, batched = (self.get("updates", size, each) for each in (arm, "colour+batch"))
            return ratio_near(single, batched, 3, 2, 4)

        return each(SIZES, at)

    def updates_waited(self, size: int, arm: str) -> pd.Series:
        waited = self.get("confident_wait", size, arm) * self.get("updates", size, arm)
        per_sample = waited / self.scores.attrs["stream_length"]
        return named(per_sample, f"queue {size:,}", arm, "updates that a confident sample waits")

    def final_queue_is_far_below(self, size: int, name: str) -> Finding:
        rest = times((2 / 3) ** (1 / ours(1)), self.get(f"{name}_of_leavers", size))
        return below(self.get(f"{name}_of_final_queue", size), rest)

    def stays_near(self, name: str, limit: float) -> Finding:
        return each(SIZES, lambda size: at_most(self.get(name, size), ours(limit)))


def gains_when_swapped(r: Growing) -> Finding:
    found, frozen = r.beats(5000, "basic", "frozen"), r.accuracy(5000, "frozen").mean()
    require(abs(frozen - 55) <= 3, f"the networks reach {frozen:.0f}%, not 55%")
    return found


def ties(a: pd.Series, b: pd.Series) -> Finding:
    """Neither is more than two standard errors above the other."""
    differs = any(below(*pair).verdict == Verdict.REPRODUCED for pair in [(a, b), (b, a)])
    return fact(not differs, said(a, b))


@dataclass
class Trees:
    results: xr.Dataset

    def __post_init__(self) -> None:
        self.touched: set[str] = set()

    def get(self, name: str, depth: int, share: float | None = None) -> pd.Series:
        """For each shuffle: at one seeding share, or in the mean over them."""
        own, words = self.results[name].sel(depth=depth), [f"depth {depth}"]
        words += [name, "accuracy"] if name in ("frozen", "growing") else [name.replace("_", " ")]
        if share is None:
            return named(own.mean("seeding_share"), *words)
        return named(own.sel(seeding_share=share), *words, f"{share:.0%} for seeding")

    def mostly_gains(self, depth: int) -> Finding:
        shares = self.results.seeding_share.values
        pairs = [[self.get(name, depth, s) for name in ("frozen", "growing")] for s in shares]
        wins = sum(frozen.mean() < grown.mean() for frozen, grown in pairs)
        found = throughout(pairs, lambda two: below(*two), (len(pairs) // 2 + 1) / len(pairs))
        return found.noting(f"ahead on {wins} of {len(pairs)} splits")

    def gains_on_average(self, depth: int) -> Finding:
        return below(self.get("frozen", depth), self.get("growing", depth))

    def is_within_one_runs_noise(self, depth: int) -> Finding:
        gains = (self.results.growing - self.results.frozen).sel(depth=depth)
        size = named(abs(gains.mean()), f"depth {depth}", "mean gain")
        return at_most(
            size, named(2 * gains.std("shuffle", ddof=1).mean(), "two deviations of a run")
        )

    def stop_growing(self) -> Finding:
        pure = self.results.where(self.results.seeding_accuracy == 100)
        changed = int((abs(pure.growing - pure.frozen) > 1e-4).sum())
        return (
            similar(self.get("seeding_accuracy", 10), 100)
            & below(self.get("updates", 10), times(ours(0.1), self.get("updates", 4)))
            & fact(changed == 0, f"pure trees that changed: {changed}")
        )


# fmt: off
CLAIMS = [
    Claim("D-1", "Table 1", "The seeded network scores about 63.19 (within 3).",
        lambda r: near(r.accuracy(100, "frozen"), FROZEN, 3, 3).noting("no independent check: our batch size was chosen to land here"),
        "63.19%"),
    Claim("D-2", "Table 1", "Accuracy rises with every step in queue size.",
        lambda r: each(pairwise(SIZES), lambda small, large: below(r.accuracy(small), r.accuracy(large)))),
    Claim("D-3", "Table 1", "Growing on unlabelled samples beats the frozen network: with queues of 1,000 and 2,000, by 1.80 and 5.84 points.",
        lambda r: each((1000, 2000), lambda q: r.beats(q, "basic", "frozen"))),
    Claim("D-4", "Table 1", "Queues of 100 and 200 lose to the frozen network, and 500 ties with it.",
        lambda r: each(SIZES[:3], lambda q: r.beats(q, "frozen", "basic") if q < 500 else ties(r.accuracy(q), r.accuracy(q, "frozen")))),
    Claim("D-5", "Table 2", "Leaving out the final queue raises accuracy, and more so for larger queues.",
        lambda r: below(0, r.queue_gap(100)) & each(pairwise(SIZES), lambda small, large: below(r.queue_gap(small), r.queue_gap(large)))),
    Claim("D-6", "Section 4.1.2", "The final queue is the hard part: under two thirds of the rest's accuracy and confidence.",
        lambda r: each(product(SIZES, ("accuracy", "confidence")), r.final_queue_is_far_below),
        "the hardest examples"),
    Claim("D-7", "Section 4.1.2", "Confident samples leave the queue sooner.",
        lambda r: each(SIZES, lambda q: below(r.get("confidence_wait_correlation", q), 0))),
    Claim("D-8", "Table 3", "The colour gate beats the basic rule at every queue size.",
        lambda r: each(SIZES, lambda q: r.beats(q, "colour", "basic"))),
    Claim("D-9", "Section 4.1.3", "With colour, a queue of 2,000 beats the frozen network by 10 points, and one of 100 is still below it.",
        lambda r: r.beats(2000, "colour", "frozen") & r.beats(100, "frozen", "colour")),
    Claim("D-10", "Section 4.1.4", "Adding batches to the colour gate lowers accuracy.",
        lambda r: each(SIZES, lambda q: r.beats(q, "colour", "colour+batch"))),
    Claim("D-11", "Table 4", "Colour with batches beats the basic rule.",
        lambda r: each(SIZES, lambda q: r.beats(q, "colour+batch", "basic"))),
    Claim("D-12", "Section 4.1.4", "Adding batches of 4 to the colour gate needs about a third of the updates (2 to 4 times fewer).",
        lambda r: r.saves_updates("colour"),
        "nearly 3 time faster", {"faster than the basic rule": lambda r: r.saves_updates("basic")}),
    Claim("D-13", "Section 3.3", "Batches alone are more accurate than single updates.",
        lambda r: each(SIZES, lambda q: r.beats(q, "batch", "basic"))),
    Claim("D-14", "Section 3.3", "Confident samples wait less with batches.",
        lambda r: each(SIZES, lambda q: below(r.get("confident_wait", q, "batch"), r.get("confident_wait", q))),
        senses={"a wait counted in updates": lambda r: each(SIZES, lambda q: below(r.updates_waited(q, "batch"), r.updates_waited(q, "basic")))}),
    Claim("D-16", "Section 3.1", "Fast steps at moderate confidence and slow ones at high beat a constant or reversed rule.",
        lambda r: r.beats_everywhere("basic", "constant rate") & r.beats_everywhere("basic", "reversed rates"),
        senses={"better only than the reverse": lambda r: r.beats_everywhere("basic", "reversed rates")}),
    Claim("D-17", "Section 3.1", "A growing step above the seeding step lowers accuracy.",
        lambda r: r.beats_everywhere("basic", "high step")),
    Claim("D-18", "Section 3.1", "The grown network stays near the seeded one: within 5% in weights, and 10% in predictions.",
        lambda r: r.stays_near("weight_change", 0.05) & r.stays_near("disagreement", 0.1),
        "in a small manifold around", {"near in its weights": lambda r: r.stays_near("weight_change", 0.05)}),
    Claim("D-19", "Section 5", "With the sets swapped and the network at about 55 (within 3), a queue of 5,000 adds about a point.",
        gains_when_swapped),
]

TREE_CLAIMS = [
    Claim("D-21", "Figure 4", "Growing trees of depth 4 and 5 beat frozen ones on most splits.",
        lambda trees: each(SHALLOW, trees.mostly_gains),
        senses={"better in the mean over splits": lambda trees: each(SHALLOW, trees.gains_on_average)}),
    Claim("D-22", "Figure 4", "Deeper growing trees do not differ significantly from frozen ones.",
        lambda trees: each(DEEP, lambda depth: ties(trees.get("growing", depth), trees.get("frozen", depth))),
        senses={"not significant in a single run": lambda trees: each(DEEP, trees.is_within_one_runs_noise)}),
    Claim("D-23", "Section 4.2", "With depth, seeding accuracy nears 100 and updates near 0; a pure tree never changes.",
        Trees.stop_growing, "towards 0"),
]
# fmt: on
