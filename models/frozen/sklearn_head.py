"""Any scikit-learn classifier as a head. It is stored with skops, which runs no code to load."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from io import BytesIO
from typing import Any
from zipfile import is_zipfile

import numpy as np
from scipy.special import softmax

from wastebench.datasets.balancing import Rows
from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.process import warning_filter
from wastebench.models.calibration import calibrate
from wastebench.models.contract import as_array

# A forest or a vote can give exactly zero, which no temperature could soften.
LEAST_SHARE = 1e-3
# Fitted estimators hold these, and skops trusts only the estimators themselves.
_INNER_TYPES = (
    "sklearn._loss.",
    "sklearn.calibration._",
    "sklearn.ensemble._hist_gradient_boosting.",
    "sklearn.gaussian_process._gpc._",
    "sklearn.gaussian_process.kernels.",
    "sklearn.linear_model._sgd_fast.",
    "sklearn.metrics._dist_metrics.",
    "sklearn.neighbors._",
    "sklearn.neural_network._stochastic_optimizers.",
    "sklearn.tree._tree.Tree",
)
# These hold indexes that scikit-learn follows unchecked, so bad ones can corrupt memory.
_TREE_TYPES = re.compile(r"sklearn\..*Tree")
_ESTIMATOR = "estimator"


def holds_trees(state: Mapping[str, np.ndarray]) -> bool:
    """Whether a head in a model's state, or in a member's, is one that skops cannot vouch for."""
    stored = [
        array.tobytes() for name, array in state.items() if name.rpartition(".")[2] == _ESTIMATOR
    ]
    if not (heads := [one for one in stored if is_zipfile(BytesIO(one))]):
        return False
    from skops import io

    types = [name for head in heads for name in io.get_untrusted_types(data=head)]
    return any(map(_TREE_TYPES.match, types))


def new_estimator(name: str, options: Mapping[str, Any], seed: int) -> Any:
    from sklearn.utils import all_estimators

    known = dict(all_estimators("classifier"))
    if name not in known:
        raise WastebenchError(
            f"The head is 'kernel' or a scikit-learn classifier, such as LogisticRegression, SVC "
            f"or RandomForestClassifier, and not '{name}'."
        )
    try:
        estimator = known[name]()
    except TypeError as error:
        raise WastebenchError(f"{name} wraps other estimators, so it cannot be a head.") from error
    defaults = estimator.get_params()
    if unknown := options.keys() - defaults.keys():
        raise WastebenchError(f"{name} has no {listing(unknown)}; it has {listing(defaults, 40)}.")
    return estimator.set_params(
        **({"random_state": seed} if "random_state" in defaults else {}) | dict(options)
    )


@dataclass
class SklearnHead:
    """The estimator on standardised embeddings, with a temperature from validation items."""

    estimator: Any
    class_count: int
    mean: np.ndarray
    deviation: np.ndarray
    sharpness: float = 1

    @classmethod
    def fit(
        cls,
        estimator: Any,
        embeddings: np.ndarray,
        labels: np.ndarray,
        rows: Rows,
        class_count: int,
    ) -> "SklearnHead":
        from sklearn.utils.validation import has_fit_parameter

        name, items = type(estimator).__name__, embeddings[: len(labels)].astype(np.float32)
        head = cls(estimator, class_count, items.mean(axis=0), items.std(axis=0) + 1e-6)
        weights = {} if (rows.weight == 1).all() else {"sample_weight": rows.weight}
        if weights and not has_fit_parameter(estimator, "sample_weight"):
            raise WastebenchError(f"{name} takes no weights; use --balance ros or smote.")
        try:
            with warning_filter("ignore", category=FutureWarning):
                features = head._standard(rows.blend(embeddings))
                estimator.fit(features, labels[rows.first % len(labels)], **weights)
            head.scores(features[:1])
        except (ValueError, TypeError) as error:
            cause = " ".join(str(error).split()).rstrip(".")
            raise WastebenchError(f"{name} cannot be fitted: {cause}.") from error
        # Now, rather than at the first prediction, is the time to learn that it will not load.
        return cls.from_arrays(head.arrays(), class_count)

    def calibrate(self, embeddings: np.ndarray, labels: np.ndarray) -> None:
        known = np.isin(labels, self.estimator.classes_)
        if known.any():
            positions = np.searchsorted(self.estimator.classes_, labels[known])
            self.sharpness = calibrate(self.scores(self._standard(embeddings[known])), positions)[1]

    def probabilities(self, embeddings: np.ndarray) -> np.ndarray:
        found = np.zeros((len(embeddings), self.class_count))
        scores = self.scores(self._standard(embeddings))
        found[:, self.estimator.classes_] = softmax(self.sharpness * scores, axis=1)
        return found

    def arrays(self) -> dict[str, np.ndarray]:
        from skops import io

        return {
            _ESTIMATOR: as_array(io.dumps(self.estimator)),
            "mean": self.mean,
            "deviation": self.deviation,
            "sharpness": np.array([self.sharpness]),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], class_count: int) -> "SklearnHead":
        from skops import io

        stored = arrays[_ESTIMATOR].tobytes()
        types = io.get_untrusted_types(data=stored)
        # A class may hold data; a function, in lower case, could be called.
        if strangers := [
            name
            for name in types
            if not name.startswith(_INNER_TYPES) or name.rpartition(".")[2].islower()
        ]:
            raise WastebenchError(
                f"The head holds {listing(strangers)}, which could run code, so it is not loaded."
            )
        estimator = io.loads(stored, trusted=types)
        sharpness = arrays["sharpness"].item()
        return cls(estimator, class_count, arrays["mean"], arrays["deviation"], sharpness)

    def _standard(self, embeddings: np.ndarray) -> np.ndarray:
        return (embeddings.astype(np.float64) - self.mean) / self.deviation

    @property
    def has_margins(self) -> bool:
        return hasattr(self.estimator, "decision_function")

    def scores(self, features: np.ndarray) -> np.ndarray:
        if self.has_margins:
            scores = self.estimator.decision_function(features)
            return scores if scores.ndim == 2 else np.column_stack([-scores, scores])
        return np.log(self.estimator.predict_proba(features) + LEAST_SHARE)
