"""Public sets as arrays, for the benchmarks of picking and of a site's labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from wastebench.datasets.curation.audit import find_groups
from wastebench.datasets.pixels import Pixels
from wastebench.datasets.progress import in_threads
from wastebench.ingest.files import find_files
from wastebench.models.embedding import Embedder


@dataclass(frozen=True)
class Labelled:
    embeddings: np.ndarray
    labels: np.ndarray
    groups: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Labelled":
        return Labelled(self.embeddings[chosen], self.labels[chosen], self.groups[chosen])


def load(source: Path) -> Labelled:
    """Class folders, without their copies; or a list with the columns path, label and photo."""
    if source.is_file():
        rows = pd.read_csv(source)
        images = list(in_threads(Pixels().admit, [source.parent / path for path in rows["path"]]))
        labels = rows["label"].replace("other", "trash").to_numpy(str)
        return Labelled(Embedder().embed(images), labels, rows["photo"].to_numpy(str))
    paths = [file.path for file in find_files(source).images]
    images = list(in_threads(Pixels().admit, paths))
    embeddings, labels = Embedder().embed(images), np.array([path.parent.name for path in paths])
    # Grouped as `pick` finds them, with no labels.
    found = find_groups(images, Embedder.identity(embeddings).copy(), np.full(len(paths), ""))
    is_copy = found["copy_group"].notna() & found["copy_group"].duplicated()
    return Labelled(embeddings, labels, found["shot_group"].to_numpy(str))[~is_copy.to_numpy()]
