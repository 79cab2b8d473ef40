"""How many close pairs the search of a large set misses, against an exact search for a sample.

python benchmarks/neighbours.py TRASHNET COUNT
"""

import sys
from pathlib import Path

import numpy as np
from large_sets import SMALL, Editions

from wastebench.datasets.curation.neighbours import NEIGHBOURS, nearest_rows, unit_rows
from wastebench.models.embedding import Embedder

_SAMPLE = 4000


def main(real: Path, count: int) -> None:
    editions = Editions(real, 70, SMALL, stored=True)
    order = np.random.default_rng(0).permutation(count).tolist()
    vectors = unit_rows(
        np.array([Embedder.identity(editions.embedding(at)[None])[0].copy() for at in order])
    )
    found, _ = nearest_rows(vectors, NEIGHBOURS)
    cosines, hits = [], []
    for rows in np.array_split(np.arange(min(count, _SAMPLE)), 20):
        block = vectors[rows] @ vectors.T
        block[np.arange(len(rows)), rows] = -1
        exact = np.argpartition(block, -NEIGHBOURS)[:, -NEIGHBOURS:]
        cosines.append(np.take_along_axis(block, exact, axis=1))
        # A pair counts if either of the two finds the other.
        forward = (exact[..., None] == found[rows, None]).any(axis=2)
        hits.append(forward | (found[exact] == rows[:, None, None]).any(axis=2))
    for least in (0.7, 0.8, 0.85):
        close = np.concatenate(hits)[np.concatenate(cosines) > least]
        print(f"Cosine over {least}: {(~close).sum()} of {len(close):,} pairs missed")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
