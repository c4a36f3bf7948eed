"""The pictures that explain, and hold no results."""

import itertools

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from regrow.figures.style import BLUE, GREEN, INK, ORANGE, canvas, legend, panels


def network() -> Figure:
    figure, axes = canvas(5.4, 3.3)
    layers = {
        "inputs $x_j$": ("x", 2, BLUE),
        "features\n$f_i = \\sigma(\\Sigma_j\\, w_{ij} x_j)$\nwith activation $\\sigma$": (
            "f",
            3,
            ORANGE,
        ),
        "estimate\n$\\hat{y} = b + \\Sigma_i\\, v_i f_i$\nwith bias $b$": ("\\hat{y}", 1, GREEN),
    }
    places = []
    for depth, (name, (symbol, count, colour)) in enumerate(layers.items()):
        places.append(
            [(0.7 + 1.8 * depth, 2.05 + 0.85 * ((count - 1) / 2 - n)) for n in range(count)]
        )
        axes.text(places[-1][0][0], 0.72, name, ha="center", va="top", size=9, linespacing=1.5)
        for number, place in enumerate(places[-1], 1):
            axes.add_patch(Circle(place, 0.27, fc=(*colour, 0.2), ec=colour))
            text = f"${symbol}_{number}$" if count > 1 else f"${symbol}$"
            axes.text(*place, text, ha="center", va="center", size=12)
    look = {"arrowstyle": "-|>", "color": INK, "shrinkA": 20, "shrinkB": 20}
    for before, after in itertools.pairwise(places):
        for start, end in itertools.product(before, after):
            axes.annotate("", end, start, arrowprops=look)
    for x, text in [(1.4, "feature weights $w_{ij}$"), (3.65, "output weights $v_i$")]:
        axes.text(x, 3.05, text, ha="center", size=9)
    return figure


def activations(derivatives: bool) -> Figure:
    z = np.linspace(-4, 4, 801)
    logistic, shrink = 1 / (1 + np.exp(-z)), 1 / (1 + abs(z))
    shapes = {
        "logistic": (logistic, logistic * (1 - logistic)),
        "tanh": (np.tanh(z), 1 - np.tanh(z) ** 2),
        "ReLU": (z.clip(min=0), z > 0),
        "SoftSign": (z * shrink, shrink**2),
    }
    figure, ((axes,),) = panels(
        1, 1, "input", "derivative" if derivatives else "activation", (5, 2.8)
    )
    for (name, shape), dashes in zip(shapes.items(), ["-", "--", "-.", ":"], strict=True):
        axes.plot(z, shape[derivatives], dashes, label=name, linewidth=1.8)
    axes.set_ylim((-0.05, 1.1) if derivatives else (-1.2, 2))
    return legend(figure)
