"""The paper. Accuracy is in percent, with each sample counted once, on arrival."""

from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np
import xarray as xr

from regrow.reproductions.logic import (
    Claim,
    Finding,
    Verdict,
    at_most,
    below,
    between,
    each,
    fact,
    ratio_between,
    show,
    similar,
    throughout,
)
from regrow.reproductions.paper.published import FROZEN, QUEUE_SIZES

SIZES = QUEUE_SIZES
SHALLOW, DEEP = (4, 5), (6, 7, 8, 9, 10)


@dataclass
class Growing:
    scores: xr.Dataset
    swapped: xr.Dataset

    def get(self, name: str, size: int, arm: str = "basic") -> np.ndarray:
        data = self.swapped if size == 5000 else self.scores
        return data[name].sel(arm=arm, queue_size=size).values

    def accuracy(self, size: int, arm: str = "basic") -> np.ndarray:
        return self.get("accuracy", size, arm)

    def sizes_with(self, arm: str) -> list[int]:
        return self.scores.accuracy.sel(arm=arm).dropna("queue_size").queue_size.values.tolist()

    def beats(self, size: int, winner: str, loser: str, loser_size: int | None = None) -> Finding:
        """As gains over the frozen network, with the other two ways of scoring beside them."""

        def gains(name: str) -> list[np.ndarray]:
            arms = [(size, winner), (loser_size or size, loser)]
            return [self.get(name, *arm) - self.accuracy(size, "frozen") for arm in arms]

        def text(name: str) -> str:
            pairs = zip(gains(name), (winner, loser), strict=True)
            return " vs ".join(f"{gain.mean():+.2f}" for gain, arm in pairs if arm != "frozen")

        ahead, behind = gains("accuracy")
        found = below(behind, ahead)
        others = f"on leaving {text('accuracy_on_leaving')}, class given {text('accuracy_of_given_class')}"
        return Finding(found.verdict, f"gain {text('accuracy')} ({others})", found.margin)

    def queue_gap(self, size: int) -> np.ndarray:
        return self.get("accuracy_of_leavers", size) - self.accuracy(size)

    def batches_save_updates(self, size: int) -> Finding:
        updates = {
            arm: self.get("updates", size, arm)
            for arm in ("basic", "batch", "colour", "colour+batch")
        }
        alone, both = (
            updates["basic"].mean() / updates[arm].mean() for arm in ("batch", "colour+batch")
        )
        found = ratio_between(2, updates["colour"], updates["colour+batch"], 4)
        return found.noting(f"against the basic rule {both:.2f}, and {alone:.2f} with no gate")

    def final_queue_is_far_below(self, size: int, name: str) -> Finding:
        return below(
            self.get(f"{name}_of_final_queue", size), 2 / 3 * self.get(f"{name}_of_leavers", size)
        )


def ties(a: np.ndarray, b: np.ndarray) -> Finding:
    """Neither is more than two standard errors above the other."""
    differs = any(below(*pair).verdict == Verdict.REPRODUCED for pair in [(a, b), (b, a)])
    return fact(not differs, f"{show(a)} vs {show(b)}")


def tree(trees: xr.Dataset, name: str, depth: int) -> np.ndarray:
    """(seeding share, shuffle)."""
    return trees[name].sel(depth=depth).transpose("seeding_share", "shuffle").values


def grown_tree_mostly_wins(trees: xr.Dataset, depth: int) -> Finding:
    pairs = list(zip(tree(trees, "frozen", depth), tree(trees, "growing", depth), strict=True))
    wins = sum(frozen.mean() < grown.mean() for frozen, grown in pairs)
    found = throughout(pairs, lambda two: below(*two), share=(len(pairs) // 2 + 1) / len(pairs))
    return found.noting(f"ahead on {wins} of {len(pairs)} splits")


def deep_trees_stop_growing(trees: xr.Dataset) -> Finding:
    fit, updates = (tree(trees, name, 10).mean(0) for name in ("seeding_accuracy", "updates"))
    pure = trees.where(trees.seeding_accuracy == 100)
    changed = int((abs(pure.growing - pure.frozen) > 1e-4).sum())
    return (
        similar(fit, 100).noting("seeding accuracy at depth 10")
        & below(updates, 0.1 * tree(trees, "updates", 4).mean(0)).noting(
            "updates, against a tenth of depth 4's"
        )
        & fact(changed == 0, f"{changed} pure trees changed")
    )


# fmt: off
CLAIMS = [
    Claim("D-1", "Table 1", "The seeded network scores about 63.19 (within 3).",
        lambda r: between(FROZEN - 3, r.accuracy(100, "frozen"), FROZEN + 3).noting("no independent check: our batch size was chosen to land here")),
    Claim("D-2", "Table 1", "Accuracy rises with every step in queue size.",
        lambda r: each(pairwise(SIZES), lambda small, large: r.beats(large, "basic", "basic", small))),
    Claim("D-3", "Table 1", "Queues of 1,000 and 2,000 beat the frozen network, by 1.80 and 5.84 points.",
        lambda r: each((1000, 2000), lambda q: r.beats(q, "basic", "frozen"))),
    Claim("D-4", "Table 1", "Queues of 100 and 200 lose to the frozen network, and 500 ties with it.",
        lambda r: each(SIZES[:3], lambda q: r.beats(q, "frozen", "basic") if q < 500 else ties(r.accuracy(q), r.accuracy(q, "frozen")))),
    Claim("D-5", "Table 2", "Leaving out the final queue raises accuracy, and more so for larger queues.",
        lambda r: below(0, r.queue_gap(100)) & each(pairwise(SIZES), lambda small, large: below(r.queue_gap(small), r.queue_gap(large)))),
    Claim("D-6", "Section 4.1.2", "The final queue is the hard part: under two thirds of the rest's accuracy and confidence.",
        lambda r: each(product(SIZES, ("accuracy", "confidence")), r.final_queue_is_far_below)),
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
        lambda r: each(SIZES, r.batches_save_updates)),
    Claim("D-13", "Section 3.3", "Batches alone are more accurate than single updates.",
        lambda r: each(SIZES, lambda q: r.beats(q, "batch", "basic"))),
    Claim("D-14", "Section 3.3", "Confident samples wait less with batches.",
        lambda r: each(SIZES, lambda q: below(r.get("confident_wait", q, "batch"), r.get("confident_wait", q)))),
    Claim("D-16", "Section 3.1", "Fast steps at moderate confidence and slow ones at high beat a constant or reversed rule.",
        lambda r: each(product(r.sizes_with("constant rate"), ("constant rate", "reversed rates")), lambda q, arm: r.beats(q, "basic", arm))),
    Claim("D-17", "Section 3.1", "A growing step above the seeding step lowers accuracy.",
        lambda r: each(r.sizes_with("high step"), lambda q: r.beats(q, "basic", "high step"))),
    Claim("D-18", "Section 3.1", "The grown network stays near the seeded one: within 5% in weights, and 10% in predictions.",
        lambda r: each(SIZES, lambda q: at_most(r.get("weight_change", q), 0.05) & below(r.get("disagreement", q), 0.1))),
    Claim("D-19", "Section 5", "With the sets swapped the network scores about 55 (within 3), and a queue of 5,000 adds about a point.",
        lambda r: between(52, r.accuracy(5000, "frozen"), 58) & r.beats(5000, "basic", "frozen")),
]

TREE_CLAIMS = [
    Claim("D-21", "Figure 4", "Growing trees of depth 4 and 5 beat frozen ones on most splits.",
        lambda trees: each(SHALLOW, lambda depth: grown_tree_mostly_wins(trees, depth))),
    Claim("D-22", "Figure 4", "Deeper growing trees do not differ significantly from frozen ones.",
        lambda trees: each(DEEP, lambda depth: ties(*(tree(trees, name, depth).mean(0) for name in ("growing", "frozen"))))),
    Claim("D-23", "Section 4.2", "With depth, seeding accuracy nears 100 and updates near 0; a pure tree never changes.",
        deep_trees_stop_growing),
]
# fmt: on
