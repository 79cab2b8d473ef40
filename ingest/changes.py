"""What a source holds now, against what the dataset remembers of it."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from wastebench.datasets.curation.findings import finding_fields
from wastebench.datasets.decisions import read_log
from wastebench.datasets.records import pair_rows
from wastebench.datasets.taxonomy.renaming import destinations, renamings
from wastebench.ingest.looks import Looks

_FOUND_IN_PIXELS = [*finding_fields(), "cleaned_as"]
_GROUPS = ["copy_group", "shot_group", "split_group"]
_SAME_BYTES = ["photo_hash", "annotated_box"]


@dataclass(frozen=True)
class Changes:
    added: pd.DataFrame
    known: pd.DataFrame
    """The items from before, brought up to date. Their logs and places are untouched."""
    changed: pd.Index
    """Those of them whose bytes are others."""
    replaced: pd.Index
    """Those that now show another picture."""


def moved_here(others: pd.DataFrame, found: pd.DataFrame) -> pd.Index:
    """The items of other sources whose files have left those, and are among the `found` ones."""
    alike = others[others["photo_hash"].isin(found["photo_hash"].dropna())]
    return alike.index[[not Path(path).exists() for path in alike["path"]]]


def compare(
    known: pd.DataFrame, found: pd.DataFrame, stated: Sequence[str], looks: Looks
) -> Changes:
    """Tell which of the `found` rows is which of the `known` items.

    Args:
        known: The source's items so far.
        found: What the source holds now.
        stated: The columns that the source's own lists fill in.
        looks: Has the old pictures' thumbnails and the new ones'.
    """
    pairs = _pair(known.sort_values("missing", kind="stable"), found, looks)
    now = found.loc[list(pairs.values())].set_axis(pd.Index(list(pairs), object))
    before = known.loc[now.index]
    changed = now.index[now["content_hash"].fillna("") != before["content_hash"].fillna("")]
    now["picture"] = before["picture"].astype(object)
    for item in changed:
        now.at[item, "picture"] = _picture(before.loc[item], now.at[item, "content_hash"], looks)
    replaced = now.index[now["picture"].fillna("") != before["picture"].fillna("")]
    # People may fill these in, so they change only with what they came from.
    for column in {"day", "camera"} - set(stated):
        now[column] = now[column].where(now.index.isin(replaced), before[column])
    now["folder"] = now["folder"].where(now["name"] != before["name"], before["folder"])

    updated = known.astype(object)
    updated.loc[now.index, now.columns] = now
    updated.loc[replaced, [*_FOUND_IN_PIXELS, *_GROUPS]] = None
    # A label that the source gives to another picture says nothing of a class's renaming.
    updated.loc[replaced, "original_label"] = None
    updated.loc[known.index.difference(now.index), "missing"] = True
    added = found.drop(list(pairs.values()))
    return Changes(added.assign(picture=added["content_hash"]), updated, changed, replaced)


def _pair(known: pd.DataFrame, found: pd.DataFrame, looks: Looks) -> dict[str, int]:
    """From the surest match to the least. A name alone counts last, as any picture can take it."""
    pairs: dict[str, int] = {}

    def rest() -> tuple[pd.DataFrame, pd.DataFrame]:
        return known.drop(list(pairs)), found.drop(list(pairs.values()))

    pairs |= pair_rows(
        known, found, (["name", *_SAME_BYTES, "source_label"], ["name", *_SAME_BYTES])
    )
    pairs |= _moved(*rest())
    old, new = rest()
    for item, row in pair_rows(old, new, [["name", "annotated_box"]]).items():
        hashes = old.at[item, "content_hash"], new.at[row, "content_hash"]
        if all(hashes) and looks.are_same(*hashes):
            pairs[item] = row
    old, new = (some.dropna(subset="content_hash") for some in rest())
    if len(old) and len(new):
        alike = looks.match(old["content_hash"].tolist(), new["content_hash"].tolist())
        pairs |= {old.index[was]: new.index[now] for was, now in alike.items()}
    return pairs | pair_rows(*rest(), (["name", "annotated_box"], ["photo_hash", "source_label"]))


def _moved(old: pd.DataFrame, new: pd.DataFrame) -> dict[str, int]:
    """Identical files are told apart by their names, and by where their neighbours went."""

    def with_places(rows: pd.DataFrame) -> pd.DataFrame:
        names = rows["name"].astype(object)
        return rows.assign(place=names.map(posixpath.dirname), file=names.map(posixpath.basename))

    old, new = with_places(old), with_places(new)
    lone_old, lone_new = (rows.drop_duplicates(_SAME_BYTES, keep=False) for rows in (old, new))
    sure = pair_rows(lone_old, lone_new, [_SAME_BYTES])
    folders = renamings(destinations(old["place"][list(sure)], new["place"][list(sure.values())]))
    old["place"] = old["place"].map(lambda place: folders.get(place, place))
    hints = [["place", "file"], ["file"], ["place"], ["source_label"], []]
    return pair_rows(old, new, [[*_SAME_BYTES, *hint] for hint in hints])


def _picture(before: pd.Series, content_hash: str | None, looks: Looks) -> str | None:
    """What a changed file shows: the picture so far, one that it was decided on, or a new one."""
    if content_hash is None:
        return before["picture"]
    earlier = {before["content_hash"] or before["picture"]: before["picture"]}
    earlier |= {entry.picture: entry.picture for entry in read_log(before["log"])}
    same = (
        picture for old, picture in earlier.items() if old and looks.are_same(old, content_hash)
    )
    return next(same, content_hash)
