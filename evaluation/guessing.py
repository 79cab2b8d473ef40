"""Whether a result is any better than always answering the largest class."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wastebench.evaluation.formats import percent
from wastebench.evaluation.statistics import compare_paired


@dataclass(frozen=True)
class Guessing:
    baseline: float
    """The accuracy of always answering the largest class."""
    is_beaten: bool
    """Whether the model's lead over that is more than chance."""
    warning: str | None
    """What to tell the reader, if it is not."""


def against_guessing(truth: ArrayLike, answers: ArrayLike, groups: ArrayLike) -> Guessing:
    """Compare the two on the same items, with each group as one piece of evidence."""
    labels = np.asarray(truth, str)
    names, sizes = np.unique(labels, return_counts=True)
    largest = names[sizes.argmax()]
    right, guessed = labels == np.asarray(answers, str), labels == largest
    lead = compare_paired(right, guessed, np.asarray(groups, str))
    is_beaten = lead.interval[0] > 0
    guess = f"always answering '{largest}' would score {percent(guessed.mean())}"
    if is_beaten:
        warning = None
    elif len(names) == 1:
        warning = f"Every item is '{largest}', so this cannot show that the model beats guessing."
    elif lead.difference <= 0:
        warning = (
            f"This is no better than guessing: {guess}, and the model {percent(right.mean())}."
        )
    else:
        warning = (
            f"This may be no better than guessing: {guess}, and a lead so small can be chance."
        )
    return Guessing(float(guessed.mean()), is_beaten, warning)
