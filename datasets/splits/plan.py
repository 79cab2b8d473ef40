"""What kind of split a user asked for."""

import math
import re
from dataclasses import dataclass

from wastebench.datasets.errors import WastebenchError

TRAIN, VAL, TEST = "train", "val", "test"
HELD_OUT_RANK = {TRAIN: 0, VAL: 1, TEST: 2}
DEFAULT_RATIO = "70/15/15"
MAX_FOLDS = 100


@dataclass(frozen=True)
class SplitPlan:
    shares: dict[str, float]
    """Each part's name, and its share of the items that are free to move."""
    seed: int = 0
    group_by: str | None = None
    hold_out_field: str | None = None
    hold_out_value: str | None = None
    given: bool = False
    """Whether the split came with the data."""

    @classmethod
    def from_options(
        cls,
        *,
        ratio: str | None = None,
        folds: int | None = None,
        seed: int = 0,
        group_by: str | None = None,
        hold_out: str | None = None,
    ) -> "SplitPlan":
        check_seed(seed)
        if folds is not None:
            if ratio is not None or hold_out is not None:
                raise WastebenchError(
                    "--folds tests every item in turn, so it cannot go with --ratio or --hold-out."
                )
            if not 2 <= folds <= MAX_FOLDS:
                raise WastebenchError(f"--folds must be from 2 to {MAX_FOLDS}, not {folds}.")
            return cls({f"fold{n}": 1 / folds for n in range(1, folds + 1)}, seed, group_by)
        shares = _parse_ratio(DEFAULT_RATIO if ratio is None else ratio)
        if hold_out is None:
            return cls(shares, seed, group_by)
        field, _, value = (part.strip() for part in hold_out.partition("="))
        if not (field and value):
            raise WastebenchError(
                f"--hold-out takes FIELD=VALUE, such as day=2026-05-01, not '{hold_out}'."
            )
        rest = 1 - shares.pop(TEST)
        return cls(
            {part: share / rest for part, share in shares.items()}, seed, group_by, field, value
        )

    @classmethod
    def as_given(cls) -> "SplitPlan":
        return cls({TRAIN: 1.0}, given=True)

    @property
    def has_folds(self) -> bool:
        return TRAIN not in self.shares

    @property
    def parts(self) -> list[str]:
        return list(self.shares if self.has_folds else HELD_OUT_RANK)

    @property
    def fields(self) -> list[str]:
        """The sample fields that the plan reads."""
        return [field for field in (self.group_by, self.hold_out_field) if field]

    def describe(self) -> str:
        if self.given:
            return "the split that came with the data"
        if self.has_folds:
            kind = f"{len(self.shares)} folds"
        elif self.hold_out_field:
            kind = f"{self.hold_out_field}={self.hold_out_value} held out"
        else:
            kind = "/".join(f"{100 * share:.3g}" for share in self.shares.values())
        grouping = f", grouped by {self.group_by}" if self.group_by else ""
        return f"{kind}{grouping}, seed {self.seed}"


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise WastebenchError(f"--seed must be from 0 to {2**32 - 1}, not {seed}.")


def _parse_ratio(ratio: str) -> dict[str, float]:
    try:
        sizes = [float(size.strip(" %")) for size in re.split("[:/\uff1a]", ratio)]
    except ValueError:
        sizes = []
    if len(sizes) == 3 and sizes[1] == 0:
        del sizes[1]
    if len(sizes) not in (2, 3) or not all(0 < size < math.inf for size in sizes):
        raise WastebenchError(
            f"--ratio takes two or three positive numbers, such as 8:2 or 70/15/15, not '{ratio}'."
        )
    parts = (TRAIN, TEST) if len(sizes) == 2 else (TRAIN, VAL, TEST)
    return {part: round(size / sum(sizes), 12) for part, size in zip(parts, sizes, strict=True)}
