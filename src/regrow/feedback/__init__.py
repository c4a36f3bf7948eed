"""A classifier that goes on learning from a stream whose labels come late, or never."""

from regrow.feedback.evaluation import evaluate
from regrow.feedback.grower import GrowingClassifier
from regrow.feedback.strategies.baselines import LastLabel, Majority
from regrow.feedback.strategies.batch_norm import AdaptiveBatchNorm, Tent
from regrow.feedback.strategies.committee import Committee
from regrow.feedback.strategies.late_labels import LateLabels, Replay, SimilarSamples
from regrow.feedback.strategies.paper_rule import PaperRule
from regrow.feedback.strategies.pseudo_labels import PseudoLabels
from regrow.feedback.strategies.realign import Realign
from regrow.feedback.strategies.second_opinion import SecondOpinion
from regrow.feedback.strategy import Frozen, Strategy

__all__ = [
    "GrowingClassifier", "evaluate", "Strategy", "Frozen", "Majority", "LastLabel",
    "Committee", "LateLabels", "Replay", "SimilarSamples",
    "SecondOpinion", "Realign", "PaperRule", "PseudoLabels", "AdaptiveBatchNorm", "Tent",
]  # fmt: skip
