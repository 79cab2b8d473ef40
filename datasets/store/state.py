"""What a dataset remembers about itself, in its FiftyOne `info`."""

from dataclasses import dataclass, field
from typing import Any

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.runs import Run
from wastebench.datasets.splits.plan import SplitPlan
from wastebench.datasets.taxonomy.bins import Bins, BinUse
from wastebench.datasets.taxonomy.rules import Rule, Table

FORMAT_VERSION = 2
INFO_KEY = "wastebench"
INGESTING = "ingesting"
"""The key in `done` of a source that is only partly written."""
REMOVING = "removing"
"""The key in `done` of a source that is gone from the state, while its samples are not yet."""

Pairs = list[tuple[str, str]]
"""A mapping by class name, which may hold characters that a MongoDB key may not."""


@dataclass
class Source:
    name: str
    origin: str
    """The folder, archive or file that the user gave."""
    photos: str = ""
    """The folder that holds its images."""
    options: dict[str, str] = field(default_factory=dict)
    """The format, images and label field that the user gave, to use again."""
    bins: Pairs = field(default_factory=list)
    """The bins that it states for its classes."""
    taxonomy: Table = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)
    """The labels of its items that a taxonomy drops."""
    credit: dict[str, str] = field(default_factory=dict)
    """The authors, licence and link that the user gave."""


@dataclass
class State:
    name: str
    format_version: int = FORMAT_VERSION
    owner: str = ""
    """The id of the dataset that this was written for. In a clone, it is another's."""
    is_writing: bool = False
    """Whether the items have yet to catch up with this state, from the journal."""
    sources: list[Source] = field(default_factory=list)
    predicted_sources: list[str] = field(default_factory=list)
    """The names of those that `predict --into` added."""
    class_bins: Pairs = field(default_factory=list)
    bin_uses: list[BinUse] = field(default_factory=list)
    """Which bins are hazardous, and how each is treated."""
    taxonomies: list[Table] = field(default_factory=list)
    """Applied in order to every source, after its own."""
    extra_fields: list[str] = field(default_factory=list)
    """Those that came from the sources' own columns."""
    overlaps: list[tuple[str, str, float]] = field(default_factory=list)
    """Classes that the last audit's model mistook for each other, and how often."""
    split: SplitPlan | None = None
    deal: str = ""
    """Names the items' places, and changes whenever they are dealt anew."""
    runs: list[Run] = field(default_factory=list)
    """The latest is last."""
    done: dict[str, str] = field(default_factory=dict)
    """For each finished step, the fingerprint of what it worked from."""

    @property
    def bins(self) -> Bins:
        return Bins(dict(self.class_bins), self.bin_uses)

    def note_uses(self, uses: list[BinUse]) -> None:
        self.bin_uses = [*(use for use in self.bin_uses if use not in uses), *uses]

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "State":
        if stored["format_version"] > FORMAT_VERSION:
            raise WastebenchError(
                f"The dataset '{stored['name']}' was written by a newer wastebench (format "
                f"{stored['format_version']}). Upgrade wastebench to open it."
            )
        parsed = {
            "sources": [
                Source(**{**source, "taxonomy": _table(source["taxonomy"])})
                for source in stored["sources"]
            ],
            "bin_uses": [BinUse(**use) for use in stored.get("bin_uses", ())],
            "taxonomies": [_table(table) for table in stored["taxonomies"]],
            "split": stored["split"] and SplitPlan(**stored["split"]),
            "runs": [Run.from_dict(run) for run in stored["runs"]],
        }
        return cls(**{**stored, **parsed})


def _table(stored: list[dict[str, Any]]) -> Table:
    return [Rule(**rule) for rule in stored]
