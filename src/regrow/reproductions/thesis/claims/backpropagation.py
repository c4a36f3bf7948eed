"""Chapter 5. `r` is a `Chapters`; unless a claim says otherwise it is about late subtasks, under BP."""

from itertools import product

from regrow.reproductions.logic import (
    Claim,
    Finding,
    always,
    at_most,
    below,
    below_or_similar,
    between,
    each,
    fact,
    ours,
    positive,
    ratio_near,
    similar,
    throughout,
    times,
)
from regrow.reproductions.thesis.claims.chapters import (
    ALL,
    BY_500,
    EARLY,
    FIRST,
    RELU,
    SIGMOID,
    SIZES,
    SMOOTH,
    SOFTSIGN,
    SQUASHING,
    STRETCHES,
    WHOLE,
    Chapters,
    similar_errors,
    windows,
)


def best_is_interior(r: Chapters, net: str) -> Finding:
    trials = (
        r.sweep[["feature_step", "scaled_output_step", "score", "gap_to_best_se"]]
        .sel(net=net, algorithm="bp")
        .to_dataframe()
    )
    places = trials[["feature_step", "scaled_output_step"]].rank(method="dense")
    neighbours = trials[(places - places.loc[1]).abs().sum(axis=1) == 1]
    if len(neighbours) != 4:
        return fact(False, f"{net}: the best steps are on the grid's edge")
    gaps = neighbours.score - trials.score[1]
    return throughout(
        gaps.index,
        lambda n: positive(
            gaps[n],
            neighbours.gap_to_best_se[n],
            f"{net}, tuning error of the closest neighbour over the best: {gaps[n]:.2g}",
        ),
    )


def late_curves_lie_higher(r: Chapters, net: str) -> Finding:
    early = 1 if net == "relu-15" else 30

    def is_higher(late: int) -> Finding:
        return throughout(
            STRETCHES[1:],
            lambda s: below(r.curve(net, early, "bp", s), r.curve(net, late, "bp", s)),
            0.9,
        )

    return throughout((1000, 4000), is_higher)


def rises_are_ordered(r: Chapters, size: int) -> Finding:
    relu, softsign = r.rise(f"relu-{size}"), r.rise(f"softsign-{size}")
    middle = [r.rise(f"{activation}-{size}") for activation in SQUASHING]
    return throughout(middle, lambda m: below(m, relu)) & throughout(
        middle, lambda m: below(softsign, m)
    )


def calcifies_partly_and_early(r: Chapters, net: str) -> Finding:
    late, relu = r.calcified(net), r.calcified(f"relu-{net.split('-')[1]}")
    return (
        below(0, late)
        & below(late, relu)
        & at_most(times(0.5 ** ours(1), late), r.calcified(net, window=BY_500))
    )


def begins_to_calcify_early(r: Chapters, net: str) -> Finding:
    first, soon = (r.calcified(net, window=window) for window in (FIRST, BY_500))
    return below(first, soon) & below(r.calcified(net), r.calcified(f"relu-{net.split('-')[1]}"))


def stops_learning_early(r: Chapters, net: str, subtask: int) -> Finding:
    return similar_errors(
        *(r.curve(net, subtask, samples=s) for s in [(2001, 3000), (14_001, 15_000)])
    )


# fmt: off
CLAIMS = [
    Claim("T5-1", "Section 5.2", "The tuned steps are inside the grid, and their neighbours are worse.",
        lambda r: each(ALL, lambda n: best_is_interior(r, n))),
    Claim("T5-2", "Section 5.2", "Subtask 30 ends with less error than subtask 1, except for ReLU with 15 features.",
        lambda r: each([n for n in ALL if n != "relu-15"], lambda n: below(r.error(n, window=(30, 30)), r.error(n, window=FIRST)))),
    Claim("T5-3", "Figures 5.1, 5.2", "Subtasks 1,000 and 4,000 have similar learning curves.",
        lambda r: each(ALL, lambda n: throughout(STRETCHES, lambda s: similar_errors(r.curve(n, 1000, samples=s), r.curve(n, 4000, samples=s)))),
        "similar"),
    Claim("T5-4", "Figures 5.1, 5.2", "Except for SoftSign, late learning curves lie above early ones.",
        lambda r: each(SIGMOID + RELU, lambda n: late_curves_lie_higher(r, n))),
    Claim("T5-5", "Figure 5.2", "On subtasks 1 and 30, 40 features have less error than 15.",
        lambda r: each(product((*SMOOTH, "relu"), (1, 30)), lambda a, t: below(r.curve(f"{a}-40", t), r.curve(f"{a}-15", t)))),
    Claim("T5-6", "Figure 5.3", "Fixed features never get much under 0.15 (at least 0.13).",
        lambda r: each(ALL, lambda n: throughout(windows(), lambda w: at_most(0.15 - ours(0.02), r.error(n, "fixed", w)))),
        "around 0.15 or greater"),
    Claim("T5-7", "Figure 5.3", "Backpropagation gets worse with time on every net.",
        lambda r: each(ALL, lambda n: below(r.error(n, window=EARLY), r.error(n)))),
    Claim("T5-8", "Section 5.2", "ReLU beats fixed features at first.",
        lambda r: each(RELU, lambda n: below(r.error(n, "bp", EARLY), r.error(n, "fixed", EARLY)))),
    Claim("T5-9", "Section 5.2", "From subtask 500 on, ReLU is worse than fixed features.",
        lambda r: each(RELU, lambda n: throughout(windows(501), lambda w: below(r.error(n, "fixed", w), r.error(n, "bp", w))))),
    Claim("T5-10", "Section 5.2", "ReLU's late error stays between 0.3 and 0.4.",
        lambda r: each(RELU, lambda n: throughout(windows(1001), lambda w: between(0.3, r.error(n, window=w), 0.4)))),
    Claim("T5-11", "Section 5.2", "Logistic and tanh end better than ReLU.",
        lambda r: each(product(SQUASHING, SIZES), lambda a, s: below(r.error(f"{a}-{s}"), r.error(f"relu-{s}")))),
    Claim("T5-12", "Section 5.2", "Logistic and tanh beat fixed features at first.",
        lambda r: each(SIGMOID, lambda n: below(r.error(n, "bp", EARLY), r.error(n, "fixed", EARLY)))),
    Claim("T5-13", "Section 5.2", "Logistic and tanh end level with fixed features, or a little under (0.6 to 1.1 times).",
        lambda r: each(SIGMOID, lambda n: ratio_near(r.error(n), r.error(n, "fixed"), 1, 0.6, 1.1)),
        "similar or slightly lower"),
    Claim("T5-14", "Section 5.2", "For logistic and tanh, half of the rise in error has come by subtask 500.",
        lambda r: each(SIGMOID, lambda n: at_most(times(0.5 ** ours(1), r.rise(n)), r.rise(n, until=BY_500))),
        "within a few hundred subtasks"),
    Claim("T5-15", "Section 5.2", "Except for ReLU, 40 features end better than 15.",
        lambda r: each(SMOOTH, lambda a: below(r.error(f"{a}-40"), r.error(f"{a}-15")))),
    Claim("T5-16", "Section 5.2", "SoftSign stays near 0.05 or less (at most 0.06), under half of fixed features' error.",
        lambda r: each(SOFTSIGN, lambda n: at_most(r.error(n), 0.05 + ours(0.01)) & below(r.error(n), times(0.5, r.error(n, "fixed")))),
        "around or lower than 0.05"),
    Claim("T5-17", "Section 5.3", "The error rises most for ReLU, less for logistic and tanh, and least for SoftSign.",
        lambda r: each(SIZES, lambda s: rises_are_ordered(r, s))),
    Claim("T5-18", "Section 5.3", "The error has levelled off by subtask 1,000.",
        lambda r: each(ALL, r.plateaus),
        "sustained"),
    Claim("T5-19", "Figures 5.4, 5.5", "The mean derivative falls on every net.",
        lambda r: each(ALL, lambda n: below(r.slope(n), r.slope(n, window=FIRST)))),
    Claim("T5-20", "Figure 5.4", "Every ReLU feature is dead for good by subtask 1,000.",
        lambda r: each(RELU, lambda n: always(r.slope(n), 0))),
    Claim("T5-21", "Section 5.2", "For logistic and tanh, the mean derivative falls about tenfold (3 to 30).",
        lambda r: each(SIGMOID, lambda n: ratio_near(r.slope(n, window=FIRST), r.slope(n), 10, 3, 30)),
        "by an order of magnitude"),
    Claim("T5-22", "Section 5.2", "SoftSign keeps the largest share of its mean derivative.",
        lambda r: each(product((*SQUASHING, "relu"), SIZES), lambda a, s: below(r.slope_kept(f"{a}-{s}"), r.slope_kept(f"softsign-{s}")))),
    Claim("T5-23", "Figure 5.4", "The mean derivative has levelled off by subtask 1,000.",
        lambda r: each(ALL, lambda n: similar(r.slope(n, window=(1001, 1500)), r.slope(n, window=(3501, 4000)))),
        "stabilized after some subtasks"),
    Claim("T5-24", "Figure 5.5", "Except for ReLU, step times derivative is no larger with 15 features than with 40.",
        lambda r: each(SMOOTH, lambda a: below_or_similar(*(r.pace(f"{a}-{s}") for s in SIZES))),
        "similar or higher"),
    Claim("T5-25", "Section 5.2", "Except for ReLU, the mean derivative is larger with 15 features than with 40.",
        lambda r: each(SMOOTH, lambda a: below(r.slope(f"{a}-40"), r.slope(f"{a}-15")))),
    Claim("T5-26", "Section 5.2", "Except for ReLU, the tuned feature step is larger with 40 features than with 15.",
        lambda r: each(SMOOTH, lambda a: below(r.step(f"{a}-15"), r.step(f"{a}-40")))),
    Claim("T5-27", "Figure 5.6", "Except for SoftSign, more features are calcified late than at first.",
        lambda r: each(SIGMOID + RELU, lambda n: below(r.calcified(n, window=FIRST), r.calcified(n)))),
    Claim("T5-28", "Figure 5.6", "No SoftSign feature ever calcifies.",
        lambda r: each(SOFTSIGN, lambda n: always(r.can_calcify().calcified(n, window=WHOLE), 0))),
    Claim("T5-29", "Figure 5.6", "Every ReLU feature is calcified in late subtasks.",
        lambda r: each(RELU, lambda n: always(r.calcified(n), 1))),
    Claim("T5-30", "Section 5.2", "Some logistic and tanh features calcify, fewer than ReLU's, and mostly early.",
        lambda r: each(SIGMOID, lambda n: calcifies_partly_and_early(r, n)),
        "early", {"a rise that only begins early": lambda r: each(SIGMOID, lambda n: begins_to_calcify_early(r, n))}),
    Claim("T5-31", "Section 5.2", "For logistic and tanh, a larger share calcifies with 40 features than with 15.",
        lambda r: each(SQUASHING, lambda a: below(r.calcified(f"{a}-15"), r.calcified(f"{a}-40")))),
    Claim("T5-32", "Section 5.3", "Except for SoftSign, learning on a late subtask is over by sample 2,000.",
        lambda r: each(product(SIGMOID + RELU, (1000, 4000)), lambda n, t: stops_learning_early(r, n, t)),
        "did not decrease much after the initial samples"),
    Claim("T5-33", "Section 5.3", "Every net beats fixed features at first.",
        lambda r: each(ALL, lambda n: below(r.error(n, "bp", EARLY), r.error(n, "fixed", EARLY)))),
]
# fmt: on
