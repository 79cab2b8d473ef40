"""New photos unlike those that a model learnt from. `predict --into` gives the score."""

import pandas as pd

from wastebench.datasets.curation.finding import Finding


class Unfamiliar(Finding):
    name, title, order = "unfamiliar", "unlike what the model knows", 100
    sentence = "It is unlike the model's own photos, so the answer is a guess."
    fields = {"unfamiliarity": float}
    updates = True
    scope, queue = "unconfirmed", ("unfamiliarity", True)

    def flag(self, items: pd.DataFrame) -> pd.Series:
        return items["unfamiliarity"].astype(float) > 1

    def strength(self, items: pd.DataFrame) -> pd.Series:
        return 1 - 1 / (1 + items["unfamiliarity"].astype(float))
