"""Models that a third party might write."""

import os
import re
import time
from pathlib import Path
from typing import ClassVar, Literal

import cv2
import numpy as np
from PIL import Image

from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.models.contract import Adapter, Settings


class MeanColour(Adapter):
    """The class whose mean colour is nearest."""

    def colours(self, images):
        return np.array([cv2.mean(pixels)[:3] for pixels in map(Pixels().load, images)])

    def fit(self, train, validation):
        colours = self.colours(train.images)
        self.centres = np.full((len(self.classes), 3), 1e6)
        for label in np.unique(train.labels):
            self.centres[label] = colours[train.labels == label].mean(axis=0)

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
    predicted = frozenset()

    def fit(self, train, validation):
        super().fit(train, validation)
        self.train, self.validation = (
            {i.path for i in part.images} for part in (train, validation)
        )
        self.groups, self.predicted = set(train.groups), set()
        self.fitted.append(self)

    def predict_proba(self, images):
        self.predicted |= {image.path for image in images if type(image) is ImageRef}
        return super().predict_proba(images)


class Gossip(MeanColour):
    """Lets the other images of a batch change an answer."""

    def predict_proba(self, images):
        answers = super().predict_proba(images)
        return 0.9 * answers + 0.1 * answers.mean(axis=0)


class Forgetful(MeanColour):
    def state(self):
        return {"centres": self.centres[::-1]}


class Unseeded(MeanColour):
    def fit(self, train, validation):
        super().fit(train, validation)
        self.centres += np.random.default_rng().random(3)


class ReadsFiles(MeanColour):
    def colours(self, images):
        return np.array([np.mean(Image.open(image.path), axis=(0, 1)) for image in images])


class Backwards(MeanColour):
    def predict_proba(self, images):
        return super().predict_proba(images)[:, ::-1]


class Scores(MeanColour):
    """Breaks the contract."""

    def predict_proba(self, images):
        return 3 * super().predict_proba(images)


class DialSettings(Settings):
    dial: float = 0
    notches: int = 0
    mode: Literal["plain", "broken"] = "plain"


class Dial(Spy):
    """Gets a share of its answers wrong, which is least where `dial` is 3."""

    settings_type = DialSettings
    interrupt_at = None

    def fit(self, train, validation):
        if len(self.fitted) == self.interrupt_at:
            raise KeyboardInterrupt
        super().fit(train, validation)
        if self.settings.mode == "broken":
            raise ZeroDivisionError("on purpose")
        self.truth = dict(zip(validation.images, validation.labels, strict=True))

    def predict_proba(self, images):
        self.predicted |= {image.path for image in images if type(image) is ImageRef}
        wrong = np.arange(len(images)) < len(images) * abs(self.settings.dial - 3) / 10
        labels = np.array([self.truth.get(image, 0) for image in images])
        return np.eye(len(self.classes))[(labels + wrong) % len(self.classes)]


class LoggedSettings(Settings):
    dial: float = 3
    log: str = os.devnull
    pause: float = 0


class Logged(MeanColour):
    """Notes the process of each fit in a file. It is at its best where `dial` is 3."""

    settings_type = LoggedSettings

    def fit(self, train, validation):
        with Path(self.settings.log).open("a") as log:
            print(os.getpid(), file=log)
        time.sleep(self.settings.pause)
        super().fit(train, validation)
        self.centres[0] += 9 * (self.settings.dial - 3)


class Coin(MeanColour):
    """Knows the class from the file's name, and errs on the photos with an odd number."""

    def fit(self, train, validation):
        self.centres = np.zeros(1)

    def predict_proba(self, images):
        def answer(image):
            material, number = re.match(r"([a-z]*)(\d*)", Path(image.path).stem).groups()
            own = self.classes.index(material) if material in self.classes else 0
            return (own + int(number or 0) % 2) % len(self.classes)

        return 0.1 / len(self.classes) + 0.9 * np.eye(len(self.classes))[list(map(answer, images))]


class Meddler(Coin):
    """Lets a test act in the middle of a training."""

    meanwhile: ClassVar[list] = []

    def fit(self, train, validation):
        super().fit(train, validation)
        while self.meanwhile:
            self.meanwhile.pop()()
