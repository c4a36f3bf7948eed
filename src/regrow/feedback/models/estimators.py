"""Scikit-learn's classifiers, as models that can grow."""

import copy
import inspect
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from regrow.feedback.columns import Columns
from regrow.feedback.models.model import Arrays, Model

REFIT_MEMORY = 5000  # The most recent samples that a refitted model adds to its seeding data.
REFIT_SHARE, REFIT_LEAST = 0.05, 20  # With labels, it waits for so many new ones.


class Estimator(Model):
    """A scikit-learn classifier. It keeps its own step size; a step of 0 still stops learning."""

    # A setting, the value that would spoil learning or restoring, and what the copy gets instead.
    overrides: ClassVar[list[tuple[str, Any, Any]]] = [
        ("random_state", None, 0),
        ("early_stopping", True, False),
        ("class_weight", "balanced", None),  # A batch of one has no balance.
    ]

    def __init__(self, estimator: Any, columns: Columns) -> None:
        if not hasattr(estimator, "classes_"):
            raise ValueError(f"{type(estimator).__name__} must be a fitted classifier")
        if np.ndim(estimator.classes_[0]):
            raise ValueError(f"{type(estimator).__name__} must give one label for each sample")
        self.wrapped, self.columns = copy.deepcopy(estimator), columns
        self.names = getattr(estimator, "feature_names_in_", None)
        self.has_own_rule = _has_own_rule(estimator)
        # A wrapper, such as one-against-the-rest, goes on with the copies that it has fitted.
        for each in [self.wrapped, *getattr(self.wrapped, "estimators_", [])] * bool(
            self.overrides
        ):
            for name, value in getattr(each, "get_params", dict)().items():
                for key, given, wanted in self.overrides:
                    if name.rpartition("__")[2] == key and repr(value) == repr(given):
                        each.set_params(**{name: wanted})
        if getattr(self.wrapped, "best_loss_", 0) is None:  # An MLP that was stopped early.
            self.wrapped.best_loss_ = np.inf

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        model, shown = self.wrapped, self.shown(x)
        with np.errstate(all="ignore"):  # A linear model's odds can all round to 0.
            if hasattr(model, "predict_proba"):
                found = model.predict_proba(shown)
            else:
                found = _from_margins(model, shown)
        if self.has_own_rule or not np.isfinite(found).all():
            found = _agreeing(found, model.classes_ == model.predict(shown)[:, None])
        return found

    def answers(self, x: np.ndarray) -> np.ndarray:
        """In double precision, where a batch's rounding is too small to show."""
        return self.probabilities(x if x.dtype == object else x.astype(float))

    def shown(self, x: np.ndarray) -> Any:
        """As it was fitted."""
        if self.names is not None:
            return self.columns.frame(x, self.names)
        takes_rows = x.ndim > 2 and getattr(self.wrapped, "n_features_in_", 0) == x[0].size
        return x.reshape(len(x), -1) if takes_rows else x

    def learn(
        self, x: np.ndarray, targets: np.ndarray, step: float, weights: np.ndarray | None = None
    ) -> np.ndarray:
        before = self.probabilities(x)
        if step:
            self.fit(x, self.wrapped.classes_[targets.argmax(1)], weights)
        return before

    def fit(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        takes_weights = "sample_weight" in inspect.signature(self.wrapped.partial_fit).parameters
        more = {"sample_weight": weights} if takes_weights else {}
        self.wrapped.partial_fit(self.shown(x), y, **more)

    def state(self) -> Arrays:
        import skops.io  # Unlike a pickle, this runs no code when it is loaded.

        return {"estimator": np.frombuffer(skops.io.dumps(self.wrapped), np.uint8)}

    def restore(self, state: Arrays) -> None:
        import skops.io

        data, own = state["estimator"].tobytes(), skops.io.dumps(self.wrapped)
        trusted = skops.io.get_untrusted_types(data=own)
        self.wrapped = skops.io.loads(data, trusted=trusted)


class Fixed(Estimator):
    """A classifier that is never trained, and so has nothing to save."""

    overrides = []

    @cached_property
    def _walk(self) -> Any:
        from regrow.feedback.models.trees import as_function  # Late: it imports Numba.

        return as_function(self.wrapped)

    def answers(self, x: np.ndarray) -> np.ndarray:
        if self._walk and x.shape[1:] == (self.wrapped.n_features_in_,):
            return self._walk(self.columns.as_floats(x))
        return super().answers(x)

    def fit(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        raise ValueError("a strategy that trains the model must set trains_model = True")

    def state(self) -> Arrays:
        return {}

    def restore(self, state: Arrays) -> None:
        pass


class Refitted(Estimator):
    """A classifier with no `partial_fit`, such as a tree or an SVM. Samples count equally."""

    overrides = [("random_state", None, 0), ("warm_start", True, False)]
    keeps_samples = True

    def __init__(self, estimator: Any, columns: Columns, seeding: Any, waits: bool) -> None:
        super().__init__(estimator, columns)
        if not np.array_equal(np.unique(seeding[1]), estimator.classes_):
            raise ValueError("the classes in seeding_data are not the model's")
        self.seeding, self.waits, self.waiting = seeding, waits, 0
        self.added = seeding[0][:0], seeding[1][:0]

    def fit(self, x: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> None:
        self.waiting += len(y)
        x, y = (
            np.concatenate(both)[-REFIT_MEMORY:] for both in zip(self.added, (x, y), strict=True)
        )
        self.added, size = (x, y), len(y) + len(self.seeding[1])
        if not self.waits or self.waiting >= max(REFIT_LEAST, REFIT_SHARE * size):
            x, y = map(np.concatenate, zip(self.seeding, self.added, strict=True))
            self.wrapped.fit(self.shown(x), y)
            self.waiting = 0

    def state(self) -> Arrays:
        labels = self.wrapped.classes_.searchsorted(self.added[1])
        added = {"added_samples": self.added[0], "added_labels": labels}
        return super().state() | added | {"waiting": np.array(self.waiting)}

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.added = state["added_samples"], self.wrapped.classes_[state["added_labels"]]
        self.waiting = int(state.get("waiting", 0))


def _has_own_rule(model: Any) -> bool:
    """Whether `predict` may not be the likeliest class, as with an SVM or a tuned threshold."""
    while hasattr(model, "best_estimator_") or hasattr(model, "steps"):
        model = model.steps[-1][1] if hasattr(model, "steps") else model.best_estimator_
    signs = "support_", "threshold", "best_threshold_"
    return not hasattr(model, "predict_proba") or any(hasattr(model, each) for each in signs)


def _from_margins(model: Any, x: Any) -> np.ndarray:
    """Not calibrated, but in the right order."""
    classes = len(model.classes_)
    margins = model.decision_function(x) if hasattr(model, "decision_function") else np.zeros(0)
    margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
    if margins.shape != (len(x), classes):
        return np.full((len(x), classes), np.nan)
    odds = np.exp(margins - margins.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def _agreeing(probabilities: np.ndarray, is_predicted: np.ndarray) -> np.ndarray:
    """Lifts the predicted class just past the likeliest, where that is another."""
    found = np.where(np.isfinite(probabilities).all(1, keepdims=True), probabilities, is_predicted)
    is_other = found.argmax(1) != is_predicted.argmax(1)
    lifted = np.where(is_predicted, 1.001 * found.max(1, keepdims=True), found)
    return np.where(is_other[:, None], lifted / lifted.sum(1, keepdims=True), found)
