"""What a model can show of its workings."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Panel:
    picture: np.ndarray | str
    """Grey or RGB bytes, or the content hash of one of the dataset's photos."""
    caption: str = ""


@dataclass(frozen=True)
class Exhibit:
    title: str
    text: str
    rows: list[list[Panel]]
