"""What kind of split a user asked for."""

import math
import re
from dataclasses import dataclass, field, replace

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
    file: str | None = None
    """The name of the file that it was restored from."""
    ratio: str | None = field(default=None, compare=False)
    """As it was typed, to return to when a hold-out ends."""

    @classmethod
    def as_given(cls) -> "SplitPlan":
        return cls({TRAIN: 1.0}, given=True)

    @classmethod
    def default(cls) -> "SplitPlan":
        return cls(_parse_ratio(DEFAULT_RATIO))

    def changed(
        self,
        *,
        ratio: str | None = None,
        folds: int | None = None,
        seed: int | None = None,
        group_by: str | None = None,
        hold_out: str | None = None,
        given: bool = False,
    ) -> "SplitPlan":
        """This plan with some options changed. It keeps the others, where they can go together.

        "none" clears `group_by` or `hold_out`.
        """
        holds_out = hold_out is not None and not _is_none(hold_out)
        if folds is not None and (ratio is not None or holds_out):
            raise WastebenchError(
                "--folds tests every item in turn, so it cannot go with --ratio or --hold-out."
            )
        if given and (folds is not None or ratio is not None or holds_out):
            raise WastebenchError("--given cannot go with --ratio, --folds or --hold-out.")
        plan = self
        if seed is not None:
            check_seed(seed)
            plan = replace(plan, seed=seed)
        if group_by is not None:
            plan = replace(plan, group_by=None if _is_none(group_by) else group_by)
        if given:
            return replace(SplitPlan.as_given(), seed=plan.seed, group_by=plan.group_by)
        if folds is not None:
            if not 2 <= folds <= MAX_FOLDS:
                raise WastebenchError(f"--folds must be from 2 to {MAX_FOLDS}, not {folds}.")
            shares = {f"fold{number}": 1 / folds for number in range(1, folds + 1)}
            return SplitPlan(shares, plan.seed, plan.group_by)
        if ratio is None and not holds_out and (hold_out is None or not self.hold_out_field):
            return plan
        if hold_out is None and self.hold_out_field:
            hold_out, holds_out = f"{self.hold_out_field}={self.hold_out_value}", True
        ratio = self._ratio() if ratio is None else ratio
        plan = SplitPlan(_parse_ratio(ratio), plan.seed, plan.group_by, ratio=ratio)
        return plan._holding_out(str(hold_out)) if holds_out else plan

    def _ratio(self) -> str:
        is_a_ratio = TEST in self.shares and not self.file
        return self.ratio or (
            "/".join(map(str, self.shares.values())) if is_a_ratio else DEFAULT_RATIO
        )

    def _holding_out(self, typed: str) -> "SplitPlan":
        name, _, value = (part.strip() for part in typed.partition("="))
        if not (name and value):
            raise WastebenchError(
                f"--hold-out takes FIELD=VALUE, such as day=2026-05-01, or none, not '{typed}'."
            )
        rest = 1 - self.shares[TEST]
        shares = {part: share / rest for part, share in self.shares.items() if part != TEST}
        return replace(self, shares=shares, hold_out_field=name, hold_out_value=value)

    @property
    def is_dealt(self) -> bool:
        """Whether the seed gave the items their places."""
        return not (self.given or self.file)

    @property
    def has_folds(self) -> bool:
        return TRAIN not in self.shares

    @property
    def parts(self) -> list[str]:
        return list(self.shares if self.has_folds else HELD_OUT_RANK)

    @property
    def fields(self) -> list[str]:
        """The sample fields that the plan reads."""
        return [name for name in (self.group_by, self.hold_out_field) if name]

    def describe(self) -> str:
        grouping = f", grouped by {self.group_by}" if self.group_by else ""
        if not self.is_dealt:
            origin = f"in {self.file}" if self.file else "that came with the data"
            return f"the split {origin}{grouping}"
        if self.has_folds:
            kind = f"{len(self.shares)} folds"
        elif self.hold_out_field:
            kind = f"{self.hold_out_field}={self.hold_out_value} held out"
        else:
            kind = "/".join(f"{100 * share:.3g}" for share in self.shares.values())
        return f"{kind}{grouping}, seed {self.seed}"


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise WastebenchError(f"--seed must be from 0 to {2**32 - 1}, not {seed}.")


def _is_none(typed: str) -> bool:
    return typed.strip().lower() == "none"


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
