"""The pictures that explain, and hold no results."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon

from regrow.figures.style import BLUE, GREEN, GREY, INK, ORANGE, PURPLE, canvas

Point = tuple[float, float]


def _box(axes: Axes, at: Point, text: str, colour: Any = GREY) -> Any:
    outline = {"boxstyle": "round,pad=0.5", "fc": (*colour, 0.15), "ec": colour}
    return axes.text(*at, text, ha="center", va="center", size=9, bbox=outline)


def _arrow(axes: Axes, start: Any, end: Any, label: str = "") -> None:
    """From the edge of one box to the edge of another."""
    ends = {"patchA": start.get_bbox_patch(), "patchB": end.get_bbox_patch()}
    look = {"arrowstyle": "-|>", "color": INK, "shrinkA": 2, "shrinkB": 2}
    axes.annotate("", end.get_position(), start.get_position(), arrowprops=ends | look, zorder=5)
    if label:
        (x, y), (to_x, to_y) = start.get_position(), end.get_position()
        shift = (0.1, 0) if x == to_x else (0, 0.08)
        middle = (x + to_x) / 2 + shift[0], (y + to_y) / 2 + shift[1]
        across, up = ("left", "center") if x == to_x else ("center", "bottom")
        axes.text(*middle, label, size=8, ha=across, va=up)


def late_label() -> Figure:
    figure, axes = canvas(6.95, 2.3)
    body = np.transpose(
        [
            [-0.55, -0.55, -0.35, -0.2, 0.17, 0.33, 0.55, 0.55],
            [0, 0.2, 0.23, 0.43, 0.43, 0.23, 0.18, 0],
        ]
    )
    for x, colour in zip([0.8, 2.2, 3.6, 6.1], [BLUE, ORANGE, PURPLE, GREEN], strict=True):
        axes.add_patch(Polygon(np.add(body, (x, 0.9)), color=colour))
        for wheel in (-0.3, 0.3):
            axes.add_patch(Circle((x + wheel, 0.9), 0.1, color=INK))
        _box(
            axes, (x, 1.75), "“car”" if colour == GREEN else "?", GREEN if colour == GREEN else GREY
        )
    look = {"arrowstyle": "-|>", "color": INK}
    axes.annotate("", (6.8, 0.55), (0.2, 0.55), arrowprops=look)
    axes.annotate("", (3.95, 1.75), (5.7, 1.75), arrowprops=look | {"linestyle": "--"})
    axes.text(4.85, 1.85, "so these were cars too", ha="center", size=9)
    axes.text(2.2, 0.25, "seen first, with no label", ha="center", size=9)
    axes.text(6.1, 0.25, "seen later, with one", ha="center", size=9)
    return figure


def growing_phase() -> Figure:
    figure, axes = canvas(7, 3.1)
    sample = _box(axes, (0.6, 2.6), "sample $X_i$")
    model = _box(axes, (2.4, 2.6), "model", BLUE)
    queue = _box(
        axes,
        (5.4, 2.6),
        "bounded queue\n$(X_1, Y_1)\\;\\; (X_2, Y_2)\\;\\; \\ldots\\;\\; (X_i, Y_i)$",
        ORANGE,
    )
    match = _box(axes, (5.4, 1.4), "best match $(X, Y)$ by the\nBhattacharyya coefficient", ORANGE)
    feedback = _box(axes, (5.4, 0.35), "feedback $Z_0$: a random class, one-hot", PURPLE)
    update = _box(axes, (2.4, 1.4), "one gradient step\non $(X, Z_0)$", GREEN)
    _arrow(axes, sample, model)
    _arrow(axes, model, queue)
    axes.text(3.55, 2.68, "probabilities $Y_i$", ha="center", size=8)
    _arrow(axes, queue, match, "when it overflows")
    _arrow(axes, feedback, match)
    _arrow(axes, match, update)
    _arrow(axes, update, model)
    return figure


def update_rule() -> Figure:
    figure, axes = canvas(6.6, 4.3)
    start = _box(axes, (1.7, 3.95), "best match $X$, with coefficient $c$")
    floor = _box(axes, (1.7, 3.1), "is $c$ at least 0.5?", ORANGE)
    gate = _box(axes, (1.7, 2.2), "are its colours close to\nthe reference image's?", ORANGE)
    ceiling = _box(axes, (1.7, 1.25), "is $c$ above 0.8?", ORANGE)
    slow = _box(axes, (1.7, 0.35), "learn at a fifth of the step", GREEN)
    fast = _box(axes, (5.1, 1.25), "learn at five times the step", GREEN)
    drop = _box(axes, (5.1, 2.65), "no update: drop\nthe oldest sample")
    _arrow(axes, start, floor)
    for question, yes, no in [(floor, gate, drop), (gate, ceiling, drop), (ceiling, slow, fast)]:
        _arrow(axes, question, yes, "yes")
        _arrow(axes, question, no, "no")
    return figure
