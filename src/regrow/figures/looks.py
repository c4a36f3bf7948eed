"""Each method's one name and colour, in every picture."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pydantic import Field

from regrow.core.digests import digest
from regrow.core.settings import Settings

# Seaborn's palette for colour blindness, and darker colours that stay apart from it.
BLUE, ORANGE, GREEN, RED, PURPLE = "#0173b2", "#de8f05", "#029e73", "#d55e00", "#cc78bc"
BROWN, PINK, GREY, SKY = "#ca9161", "#fbafe4", "#949494", "#56b4e9"
INDIGO, WINE, OLIVE, PINE, BLACK = "#332288", "#882255", "#999933", "#115522", "#111111"
SILVER, GOLD, LILAC, COCOA, ROSE = "#b4bcc8", "#f0c000", "#9e86e8", "#5c3a21", "#f2708c"
MINT, CRIMSON, SLATE, LIME = "#5fd3b0", "#b00020", "#5b6b7c", "#a6e22e"
# For other methods. No built-in one has any of these.
SPARE = ["#e6194b", "#7b3294", "#008b9b", "#8c510a", "#66a61e", "#4d4d8c", "#b8860b", "#f032e6"]

KNOWN = {
    "bp": ("BP", BLUE),
    "bp+rgt": ("BP+RGT", ORANGE),
    "bp+prr": ("BP+PRR", PURPLE),
    "fixed": ("fixed features", GREY),
    "rgt": ("RGT alone", BROWN),
    "prr": ("PRR alone", PINK),
    "continual_backprop": ("continual backprop", SKY),
    "adaptable_cbp": ("adaptable continual backprop", INDIGO),
    "redo": ("ReDo", WINE),
    "l2": ("L2", OLIVE),
    "l2_init": ("L2 Init", GREEN),
    "l2_init_by_layer": ("L2 Init, by layer", LIME),
    "shrink_and_perturb": ("shrink and perturb", PINE),
    "weight_clipping": ("weight clipping", RED),
    "bp_as_published": ("BP, as published", SILVER),
    "adam": ("Adam", GOLD),
    "adam+cbp": ("Adam, continual backprop", LILAC),
    "upgd": ("UPGD", COCOA),
    "selective_reinit": ("selective reinitialisation", ROSE),
    "adaptable_cbp+l2_init": ("adaptable CBP and L2 Init", MINT),
    "regrowth": ("Regrowth", BLACK),
    "regrowth+cbp": ("Regrowth and CBP", CRIMSON),
    "regrowth_defaults": ("Regrowth, defaults", SLATE),
    # Strategies, which share no picture with those.
    "Frozen": ("Frozen", GREY),
    "Committee": ("Committee", BLACK),
    "SecondOpinion": ("SecondOpinion", RED),
    "Realign": ("Realign", GREEN),
    "PaperRule": ("PaperRule", BLUE),
    "PseudoLabels": ("PseudoLabels", ORANGE),
    "AdaptiveBatchNorm": ("AdaptiveBatchNorm", SKY),
    "Tent": ("Tent", INDIGO),
    "LateLabels": ("LateLabels", PURPLE),
    "Replay": ("Replay", WINE),
    "SimilarSamples": ("SimilarSamples", BROWN),
    "Majority": ("Majority", OLIVE),
    "LastLabel": ("LastLabel", PINE),
}
DASHES = ["-", "--", ":", "-."]


class Wish(Settings):
    """What a config may say of a method."""

    label: str | None = Field(None, max_length=60)
    colour: str | None = Field(None, pattern="^#[0-9a-fA-F]{6}$")


class Look(NamedTuple):
    label: str
    colour: str
    dashes: str


def looks_for(names: Iterable[Any], config: Mapping[str, Any]) -> dict[str, Look]:
    """A method's variant, which borrows its steps (`name@lender`), has its colour and other dashes.

    A colour that nobody chose follows from the name, unless the picture has it already.
    """
    looks: dict[str, Look] = {}
    for name in map(str, names):
        method, _, steps = name.partition("@")
        wish, (label, colour) = config.get("looks", {}).get(method, {}), KNOWN.get(method, ("", ""))
        taken = [each.colour for each in looks.values()]
        first = int(digest(method), 16) % len(SPARE)
        colour = colour or min(SPARE[first:] + SPARE[:first], key=taken.count)
        label, colour = wish.get("label") or label or method, wish.get("colour") or colour
        label += f" ({steps}'s steps)" if steps else ""
        turn = bool(steps) if method in KNOWN else taken.count(colour)
        looks[name] = Look(label.replace("$", r"\$"), colour, DASHES[turn % len(DASHES)])
    return looks
