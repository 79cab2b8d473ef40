"""What a kind of finding is, and what it is given to judge by."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import ClassVar, Literal, Protocol

import numpy as np
import pandas as pd

from wastebench.datasets.cache import Memory
from wastebench.datasets.curation.baseline import Baseline
from wastebench.datasets.curation.opinion import Opinion
from wastebench.datasets.curation.traits import Traits, traits_of
from wastebench.datasets.items import images_of
from wastebench.datasets.pixels import ImageRef
from wastebench.datasets.taxonomy.names import in_natural_order


class Network(Protocol):
    def embed(self, images: Sequence[ImageRef]) -> np.ndarray: ...
    def identity(self, embeddings: np.ndarray) -> np.ndarray: ...


class Evidence:
    """What the findings share. Each part has a row for each item, and is made when first read.

    Args:
        items: The readable items, with their groups.
        network: Gives the embeddings.
        memory: What an earlier audit measured.
        baseline: If it is that of an update, `items` are only those that were added.
        classes: The whole dataset's. By default, those of `items`.
    """

    def __init__(
        self,
        items: pd.DataFrame,
        network: Network,
        memory: Memory | None = None,
        baseline: Baseline | None = None,
        classes: Sequence[str] | None = None,
    ) -> None:
        self.items, self.network, self.memory = items, network, memory or Memory()
        self.baseline = baseline or Baseline()
        self.images = images_of(items)
        self.groups = items["shot_group"].to_numpy(str)
        self.classes = in_natural_order(items["label"].dropna() if classes is None else classes)
        self.labels = pd.Index(self.classes).get_indexer(items["label"])
        """Places in `classes`, and -1 for no label."""
        self.overlaps: list[tuple[str, str, float]] | None = None
        """The classes that are mistaken for each other, once the labels have been scored."""

    @cached_property
    def embeddings(self) -> np.ndarray:
        return self.network.embed(self.images)

    @cached_property
    def subjects(self) -> np.ndarray:
        """The part of the embeddings that says what a picture shows."""
        return self.network.identity(self.embeddings)

    @cached_property
    def traits(self) -> Traits:
        return traits_of(self.images, self.memory)

    @cached_property
    def opinion(self) -> Opinion | None:
        """A fit with a row for each labelled item, or None if there is nothing to tell apart."""
        labelled = self.labels >= 0
        [objects] = self.baseline.fixed("objects", lambda: [len(set(self.groups[labelled]))])
        if len(self.classes) < 2 or objects < 2 or not labelled.any():
            return None
        embeddings = self.embeddings if labelled.all() else self.embeddings[labelled]
        subjects = self.network.identity(embeddings)
        return Opinion(embeddings, subjects, self.labels[labelled], self.baseline)


class Finding:
    """One kind of finding. A subclass with a `name`, in a module of `findings`, is all it takes.

    Attributes:
        name: What `issues` lists, and `--issue` takes.
        title: A few words for tables, and for its saved view.
        sentence: The reason for an item, whose columns it can name, as in "{item.width}".
        order: Its place in lists. The built-in ones run from 10 to 160.
        fields: The columns that `score` gives, as `float`, `int`, `bool`, `str` or `list`.
        inputs: The columns that `score` depends on. It runs again when one of them changes.
        updates: Whether `score` may be given only the few items that were added to a large set.
            It then judges each item alone, or learns of the others through `evidence.baseline`.
        queue: The column that sorts its queue, and whether the worst are the highest.
        scope: Which items can have it. "asked" leaves out lesser copies and the items that a
            person has kept or set aside, and "unconfirmed" also those that a person has labelled.
            "undecided" keeps the lesser copies in, "in_use" the kept items, and "any" everything.
        needs_review: False if the rules settle it, so that nobody need look.
        shows_suggestion: Whether its queue shows suggested labels, though it makes none itself.
        takes_copies: Whether setting such an item aside sets its copies aside too.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    sentence: ClassVar[str]
    order: ClassVar[float] = 200
    fields: ClassVar[Mapping[str, type]] = {}
    inputs: ClassVar[tuple[str, ...]] = ("content_hash",)
    updates: ClassVar[bool] = False
    queue: ClassVar[tuple[str, bool]] = ("name", False)
    scope: ClassVar[Literal["asked", "unconfirmed", "undecided", "in_use", "any"]] = "asked"
    needs_review: ClassVar[bool] = True
    shows_suggestion: ClassVar[bool] = False
    takes_copies: ClassVar[bool] = False

    def score(self, evidence: Evidence) -> Mapping[str, Iterable[object]]:
        """Measure the items. Only `audit` calls it, and the results are stored.

        Returns:
            For each of `fields`, a value for each of `evidence.items`.
        """
        return {}

    def flag(self, items: pd.DataFrame) -> pd.Series:
        """Say which items have the finding, from their stored columns. It must be quick.

        Args:
            items: Some whole groups of the item table. A field that was never scored is missing.
        """
        return pd.Series(False, items.index)

    def strength(self, items: pd.DataFrame) -> pd.Series:
        """How sure it is of each of some flagged `items`, from 0 to 1."""
        return pd.Series(1.0, items.index)

    def explain(self, flagged: pd.DataFrame, items: pd.DataFrame) -> list[str]:
        """A sentence for each of the `flagged`, whose groups are whole in `items`."""
        named = [column for column in flagged if f"item.{column}" in self.sentence]
        return [self.sentence.format(item=item) for item in flagged[named].itertuples()]

    def questions(self, items: pd.DataFrame) -> dict[str, str]:
        """For a finding of whole sets of items: one question for each value of its `queue`."""
        return {}
