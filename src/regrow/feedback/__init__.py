"""The paper: a classifier that queues unlabelled samples and learns from them later."""

from regrow.feedback.grower import GrowingClassifier
from regrow.feedback.history import evaluate
from regrow.feedback.late_labels import LateLabels, Replay, SimilarSamples
from regrow.feedback.paper_rule import PaperRule
from regrow.feedback.pseudo_labels import PseudoLabels
from regrow.feedback.realign import Realign
from regrow.feedback.second_opinion import SecondOpinion
from regrow.feedback.strategy import Frozen, Strategy

__all__ = [
    "Frozen",
    "GrowingClassifier",
    "LateLabels",
    "PaperRule",
    "PseudoLabels",
    "Realign",
    "Replay",
    "SecondOpinion",
    "SimilarSamples",
    "Strategy",
    "evaluate",
]
