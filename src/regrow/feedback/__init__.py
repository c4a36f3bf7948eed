"""A classifier that goes on learning from a stream whose labels come late, or never."""

from regrow.feedback.grower import GrowingClassifier
from regrow.feedback.history import evaluate
from regrow.feedback.strategies.late_labels import LateLabels, Replay, SimilarSamples
from regrow.feedback.strategies.paper_rule import PaperRule
from regrow.feedback.strategies.pseudo_labels import PseudoLabels
from regrow.feedback.strategies.realign import Realign
from regrow.feedback.strategies.second_opinion import SecondOpinion
from regrow.feedback.strategy import Frozen, Strategy

__all__ = [
    "GrowingClassifier", "evaluate", "Strategy", "Frozen", "PaperRule", "PseudoLabels",
    "Realign", "SecondOpinion", "LateLabels", "Replay", "SimilarSamples",
]  # fmt: skip
