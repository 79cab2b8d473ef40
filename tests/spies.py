"""Models that a third party might write."""

from typing import ClassVar

import numpy as np

from wastebench.datasets.pixels import Pixels
from wastebench.models.contract import Adapter


class MeanColour(Adapter):
    """The class whose mean colour is nearest."""

    def colours(self, images):
        return np.array([Pixels().load(image).mean(axis=(0, 1)) for image in images])

    def fit(self, train, validation):
        colours = self.colours(train.images)
        self.centres = np.array(
            [colours[train.labels == label].mean(axis=0) for label in range(len(self.classes))]
        )

    def predict_proba(self, images):
        nearness = 1 / (1 + np.linalg.norm(self.colours(images)[:, None] - self.centres, axis=2))
        return nearness / nearness.sum(axis=1, keepdims=True)

    def state(self):
        return {"centres": self.centres}

    def restore(self, state):
        self.centres = state["centres"]


class Spy(MeanColour):
    """Records the files that each of its instances is given."""

    uses_validation = True
    fitted: ClassVar[list] = []

    def fit(self, train, validation):
        super().fit(train, validation)
        self.train, self.validation = (
            {i.path for i in part.images} for part in (train, validation)
        )
        self.predicted = set()
        self.fitted.append(self)

    def predict_proba(self, images):
        self.predicted |= {image.path for image in images}
        return super().predict_proba(images)


class Scores(MeanColour):
    """Breaks the contract."""

    def predict_proba(self, images):
        return 3 * super().predict_proba(images)
