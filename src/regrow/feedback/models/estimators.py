"""Scikit-learn's classifiers, as models that can grow."""

import copy
import inspect
from typing import Any, ClassVar

import numpy as np

from regrow.feedback.models.model import Arrays, Model

REFIT_MEMORY = 5000  # The most recent samples that a refitted model adds to its seeding data.


class Estimator(Model):
    """A scikit-learn classifier. It keeps its own step size; a step of 0 still stops learning."""

    # A setting, the value that would spoil learning or restoring, and what the copy gets instead.
    overrides: ClassVar[list[tuple[str, Any, Any]]] = [
        ("random_state", None, 0),
        ("early_stopping", True, False),
        ("class_weight", "balanced", None),  # A batch of one has no balance.
    ]

    def __init__(self, estimator: Any) -> None:
        if not hasattr(estimator, "classes_"):
            raise ValueError(f"{type(estimator).__name__} must be a fitted classifier")
        if not hasattr(estimator, "predict_proba"):
            raise ValueError(f"{type(estimator).__name__} must give probabilities (predict_proba)")
        self.wrapped = copy.deepcopy(estimator)
        # A wrapper, such as one-against-the-rest, goes on with the copies that it has fitted.
        for each in [self.wrapped, *getattr(self.wrapped, "estimators_", [])]:
            for name, value in getattr(each, "get_params", dict)().items():
                for key, given, wanted in self.overrides:
                    if name.rpartition("__")[2] == key and repr(value) == repr(given):
                        each.set_params(**{name: wanted})
        if getattr(self.wrapped, "best_loss_", 0) is None:  # An MLP that was stopped early.
            self.wrapped.best_loss_ = np.inf

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        return self.wrapped.predict_proba(x)

    def learn(
        self, x: np.ndarray, targets: np.ndarray, step: float, weights: np.ndarray | None = None
    ) -> np.ndarray:
        before = self.probabilities(x)
        if step:
            self.fit(x, self.wrapped.classes_[targets.argmax(1)], weights)
        return before

    def fit(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        takes_weights = "sample_weight" in inspect.signature(self.wrapped.partial_fit).parameters
        self.wrapped.partial_fit(x, y, **{"sample_weight": weights} if takes_weights else {})

    def state(self) -> Arrays:
        import skops.io  # Unlike a pickle, this runs no code when it is loaded.

        return {"estimator": np.frombuffer(skops.io.dumps(self.wrapped), np.uint8)}

    def restore(self, state: Arrays) -> None:
        import skops.io

        data, own = state["estimator"].tobytes(), skops.io.dumps(self.wrapped)
        trusted = skops.io.get_untrusted_types(data=own)
        self.wrapped = skops.io.loads(data, trusted=trusted)


class Refitted(Estimator):
    """A classifier with no `partial_fit`, such as a tree or an SVM. Samples count equally."""

    overrides = [("random_state", None, 0), ("warm_start", True, False)]

    def __init__(self, estimator: Any, x: np.ndarray, y: np.ndarray) -> None:
        super().__init__(estimator)
        if not np.array_equal(np.unique(y), estimator.classes_):
            raise ValueError("the classes in seeding_data are not the model's")
        self.seeding = x, y
        self.added = x[:0], y[:0]

    def fit(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        x, y = (
            np.concatenate(both)[-REFIT_MEMORY:] for both in zip(self.added, (x, y), strict=True)
        )
        self.added = x, y
        self.wrapped.fit(*map(np.concatenate, zip(self.seeding, self.added, strict=True)))

    def state(self) -> Arrays:
        labels = self.wrapped.classes_.searchsorted(self.added[1])
        return super().state() | {"added_samples": self.added[0], "added_labels": labels}

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.added = state["added_samples"], self.wrapped.classes_[state["added_labels"]]
