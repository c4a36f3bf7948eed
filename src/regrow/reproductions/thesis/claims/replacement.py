"""Chapter 6. `r` is a `Chapters`; unless a claim says otherwise it is about late subtasks."""

from itertools import permutations, product

from regrow.reproductions.logic import (
    Claim,
    Finding,
    always,
    at_most,
    below,
    each,
    near,
    negated,
    ours,
    similar,
    throughout,
)
from regrow.reproductions.thesis.claims.chapters import (
    ALL,
    BY_500,
    EARLY,
    RELU,
    SIGMOID,
    SIZES,
    SMOOTH,
    SOFTSIGN,
    SQUASHING,
    WHOLE,
    Chapters,
    no_worse,
    similar_errors,
    windows,
)

BP, RGT, PRR = "bp", "bp+rgt", "bp+prr"
LARGER_IS_WORSE = [(activation, RGT) for activation in (*SQUASHING, "relu")]
LARGER_IS_NO_WORSE = [
    pair for pair in product((*SMOOTH, "relu"), (BP, RGT, PRR)) if pair not in LARGER_IS_WORSE
]


def wins_last_subtask(r: Chapters, net: str, winner: str, loser: str) -> Finding:
    return below(r.curve(net, 4000, winner), r.curve(net, 4000, loser))


def slopes_are_ordered(r: Chapters, net: str) -> Finding:
    return below(r.slope(net, BP), r.slope(net, RGT)) & below(r.slope(net, RGT), r.slope(net, PRR))


def decays_more_slowly(r: Chapters, net: str) -> Finding:
    return below(r.rise(net, RGT, BY_500), r.rise(net, BP, BY_500)) & below(
        r.fall(net, RGT), r.fall(net, BP)
    )


def rises_then_levels(r: Chapters, net: str, algorithm: str) -> Finding:
    rises = below(r.error(net, algorithm, EARLY), r.error(net, algorithm))
    return rises if (net, algorithm) == ("tanh-40", RGT) else rises & r.plateaus(net, algorithm)


def calcified_is_ordered(r: Chapters, net: str) -> Finding:
    bp, rgt, prr = (r.calcified(net, algorithm) for algorithm in (BP, RGT, PRR))
    return (at_most(rgt, bp) if net in SOFTSIGN else below(rgt, bp)) & at_most(prr, rgt)


def order_differs(r: Chapters, value: str) -> Finding:
    """Some algorithm is below another on one net, and above it on another."""

    def somewhere(a: str, b: str) -> Finding:
        measure = getattr(r, value)
        return throughout(ALL, lambda n: below(measure(n, a), measure(n, b)), share=1 / 8)

    pairs = permutations((BP, RGT, PRR), 2)
    return throughout(pairs, lambda two: somewhere(*two) & somewhere(*two[::-1]), share=0.1)


def helps_more_with_gradients(r: Chapters, net: str, tester: str) -> Finding:
    return below(r.help(net, "fixed", tester), r.help(net, BP, f"bp+{tester}"))


# fmt: off
CLAIMS = [
    Claim("T6-1", "Figures 6.1, 6.2", "Over subtask 4,000, RGT helps most nets, and PRR helps all but SoftSign.",
        lambda r: each(ALL, lambda n: wins_last_subtask(r, n, RGT, BP), needed=5)
        & each(product(SIGMOID + RELU, [PRR]), lambda n, a: wins_last_subtask(r, n, a, BP))),
    Claim("T6-2", "Section 6.3", "Over subtask 4,000, PRR hurts SoftSign.",
        lambda r: each(SOFTSIGN, lambda n: wins_last_subtask(r, n, BP, PRR))),
    Claim("T6-4", "Figure 6.3", "Replacing the feature of least output weight (BP+RGT) beats backpropagation on every net.",
        lambda r: each(ALL, lambda n: below(r.error(n, RGT), r.error(n)))),
    Claim("T6-5", "Figure 6.3", "Replacing a random feature (BP+PRR) beats backpropagation, except for SoftSign.",
        lambda r: each(SIGMOID + RELU, lambda n: below(r.error(n, PRR), r.error(n)))),
    Claim("T6-6", "Figure 6.3", "PRR hurts SoftSign at all times.",
        lambda r: each(SOFTSIGN, lambda n: throughout([EARLY, *windows()], lambda w: below(r.error(n, BP, w), r.error(n, PRR, w))))),
    Claim("T6-7", "Section 6.3", "BP+PRR is no worse than BP+RGT for ReLU, and for logistic and tanh with 40 features.",
        lambda r: each(["logistic-40", "tanh-40", *RELU], lambda n: no_worse(r.error(n, PRR), r.error(n, RGT))),
        "higher than or similar to"),
    Claim("T6-8", "Section 6.4", "For ReLU, BP+PRR beats BP+RGT.",
        lambda r: each(RELU, lambda n: below(r.error(n, PRR), r.error(n, RGT)))),
    Claim("T6-9", "Section 6.3", "BP+RGT beats BP+PRR for SoftSign, and for logistic and tanh with 15 features.",
        lambda r: each(["logistic-15", "tanh-15", *SOFTSIGN], lambda n: below(r.error(n, RGT), r.error(n, PRR)))),
    Claim("T6-10", "Section 6.3", "ReLU is the worst activation under BP and under BP+RGT.",
        lambda r: each(product((BP, RGT), SIZES), lambda g, s: throughout(SMOOTH, lambda a: below(r.error(f"{a}-{s}", g), r.error(f"relu-{s}", g))))),
    Claim("T6-11", "Section 6.3", "With RGT, ReLU is near 0.15 (0.11 to 0.20), like fixed features.",
        lambda r: each(RELU, lambda n: near(r.error(n, RGT), 0.15, 0.04, 0.05) & similar_errors(r.error(n, RGT), r.error(n, "fixed"))),
        "around 0.15, which is close to"),
    Claim("T6-12", "Section 6.3", "With RGT, the other six nets are at most 0.06.",
        lambda r: each(SIGMOID + SOFTSIGN, lambda n: at_most(r.error(n, RGT), 0.05 + ours(0.01))),
        "around 0.05 or lower"),
    Claim("T6-13", "Section 6.3", "With PRR, ReLU and the nets of 15 features are near 0.1 (0.07 to 0.13).",
        lambda r: each([*RELU, *(f"{a}-15" for a in SMOOTH)], lambda n: near(r.error(n, PRR), 0.1, 0.03, 0.03)),
        "~ 0.1"),
    Claim("T6-15", "Section 6.3", "In nine of twelve cases, 40 features are no worse than 15.",
        lambda r: each(LARGER_IS_NO_WORSE, lambda a, g: no_worse(r.error(f"{a}-40", g), r.error(f"{a}-15", g))),
        "typically smaller or similar"),
    Claim("T6-16", "Section 6.3", "With RGT, 40 features are worse than 15, except for SoftSign.",
        lambda r: each(LARGER_IS_WORSE, lambda a, g: below(r.error(f"{a}-15", g), r.error(f"{a}-40", g)))),
    Claim("T6-17", "Section 6.3", "The error changes least over time under BP+PRR.",
        lambda r: each(ALL, lambda n: throughout((BP, RGT), lambda g: below(r.change(n, PRR), r.change(n, g))))),
    Claim("T6-18", "Section 6.3", "With PRR, every net is near 0.1 or less (at most 0.12).",
        lambda r: each(ALL, lambda n: at_most(r.error(n, PRR), 0.1 + ours(0.02))),
        "less than or around 0.1"),
    Claim("T6-19", "Section 6.3", "Under BP and BP+RGT, the error rises and then levels off.",
        lambda r: each(product(ALL, (BP, RGT)), lambda n, g: rises_then_levels(r, n, g)),
        "relatively stable"),
    Claim("T6-20", "Figure 6.4", "The mean derivative is highest with PRR, then with RGT, then with neither.",
        lambda r: each(ALL, lambda n: slopes_are_ordered(r, n))),
    Claim("T6-23", "Section 6.3", "Over the first 500 subtasks, RGT lessens both the rise in error and the fall in derivative.",
        lambda r: each(ALL, lambda n: decays_more_slowly(r, n))),
    Claim("T6-24", "Figure 6.4", "With PRR, the mean derivative stays where it was in subtasks 2 to 30.",
        lambda r: each(ALL, lambda n: similar(r.slope(n, PRR, (2, 30)), r.slope(n, PRR))),
        "relatively uniform"),
    Claim("T6-25", "Figure 6.5", "RGT calcifies fewer features than backpropagation, and PRR no more than RGT.",
        lambda r: each(ALL, lambda n: calcified_is_ordered(r, n))),
    Claim("T6-26", "Figure 6.5", "No SoftSign feature calcifies under any of the three algorithms.",
        lambda r: each(product(SOFTSIGN, (BP, RGT, PRR)), lambda n, g: always(r.can_calcify().calcified(n, g, WHOLE), 0))),
    Claim("T6-27", "Section 6.3", "With RGT, next to none (under 2%) of 15 logistic or tanh features calcify.",
        lambda r: each(["logistic-15", "tanh-15"], lambda n: below(r.can_calcify([n]).calcified(n, RGT), ours(0.02))),
        "almost zero"),
    Claim("T6-28", "Section 6.3", "For ReLU, and 40 logistic or tanh features, PRR calcifies under 5%, fewer than RGT.",
        lambda r: each(["logistic-40", "tanh-40", *RELU], lambda n: below(r.calcified(n, PRR), ours(0.05)) & below(r.calcified(n, PRR), r.calcified(n, RGT))),
        "near zero"),
    Claim("T6-29", "Section 6.3", "The algorithms' order by error differs between nets; their order by derivative does not.",
        lambda r: order_differs(r, "error") & negated(order_differs(r, "slope"))),
    Claim("T6-30", "Figure 6.6", "Without feature gradients, replacement is no better than fixed features.",
        lambda r: each(product(ALL, ("rgt", "prr")), lambda n, g: no_worse(r.error(n, "fixed"), r.error(n, g))),
        "near or higher"),
    Claim("T6-31", "Figure 6.6", "For 15 logistic features, RGT alone is like fixed features, and PRR alone is worse than both.",
        lambda r: similar_errors(r.error("logistic-15", "rgt"), r.error("logistic-15", "fixed"))
        & each(("fixed", "rgt"), lambda g: below(r.error("logistic-15", g), r.error("logistic-15", "prr"))),
        "similar"),
    Claim("T6-32", "Section 6.4", "Replacement helps more with gradients than without, except PRR for SoftSign.",
        lambda r: each([*product(ALL, ["rgt"]), *product(SIGMOID + RELU, ["prr"])], lambda n, g: helps_more_with_gradients(r, n, g))),
]
# fmt: on
