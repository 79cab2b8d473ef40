"""Reading class tables: the user's own, and the label files that come with datasets."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.taxonomy.bins import TREATMENTS, bin_in_cell, bin_key
from wastebench.datasets.taxonomy.names import bin_named, fold, in_natural_order, split_joined
from wastebench.datasets.taxonomy.published import DATASETS, published_classes
from wastebench.datasets.taxonomy.rules import Rule, Table, code_key, index
from wastebench.datasets.text import Row, UnreadableText, read_json, read_rows, read_text
from wastebench.datasets.workbooks import WORKBOOK_SUFFIXES

LANGUAGES = ("english", "chinese")
_OLD = ("from", "old", "id", "code", "class id", "label id", "index", "class", "label", "类别")
_NEW = ("to", "new", "rename", "new name", "name", "class name", "class", "label", "名称")
_TITLES = {
    "old": _OLD,
    "new": _NEW,
    "bin": ("bin", "major", "大类"),
    "drop": ("drop",),
    "hazardous": ("hazardous", "is hazardous"),
    "treatment": ("treatment",),
}
_YES, _NO = ("yes", "y", "true", "1", "x", "是"), ("no", "n", "false", "0", "否")
_RULE_FILE = "classify_rule"
"""The Huawei sets' name for the file of each bin's classes, which a VOC export writes too."""
_CODE = r"\d+(?:[_-]\d+)?"
_GAP = r"\s*[\s:\uff1a,\uff0c;=]\s*"


def load_table(given: str | Path) -> Table:
    """A table from a file, or a built-in one by name."""
    path = Path(given).expanduser()
    if path.is_file():
        table = read_table(path, is_named=True)
        # Without a header that we know, each row has been read as one name.
        is_unsplit = all(re.search("[,;\t]", rule.new or "") for rule in table)
        if not table or (is_unsplit and path.suffix.lower() in (".csv", ".tsv")):
            raise WastebenchError(
                f"{path} has no rules. Give it the header from,to,bin,drop and a row for each "
                "class to change."
            )
        return table
    if given in LANGUAGES:
        return [
            Rule(name, getattr(known, str(given)))
            for dataset in DATASETS
            for known in published_classes(dataset)
            for name in (known.english, known.chinese)
        ]
    if given in DATASETS:
        return published_table(str(given))
    raise WastebenchError(
        f"There is no taxonomy file '{given}'. Give a CSV or Excel file, or one of "
        f"{listing([*LANGUAGES, *DATASETS])}."
    )


def check_table(given: str | Path | None, table: Table, labels: Iterable[str]) -> list[str]:
    """Refuse a table that fits no class, and give notes on what it leaves undone."""
    classes = in_natural_order(labels)
    keys, rules = set(map(code_key, classes)), index(table)
    idle = [rule.old for rule in table if code_key(rule.old) not in keys]
    if not classes:  # The table waits for the first labels.
        return []
    if len(idle) == len(table):
        raise WastebenchError(
            f"The taxonomy '{given}' names none of the classes, which are {listing(classes)}. "
            "Put those names in its 'from' column."
        )
    if Path(str(given)).expanduser().is_file():
        return [f"The taxonomy names classes that are not here: {listing(idle)}."] if idle else []
    left = [name for name in classes if code_key(name) not in rules]
    advice = "Rename them with a table that has the columns from and to."
    return [f"'{given}' has no name for {listing(left, 50)}. {advice}"] if left else []


def published_table(dataset: str, *, first_id: int = 0) -> Table:
    """Turns a published dataset's ids into its own names for them, and gives the bins."""
    table = []
    for known in published_classes(dataset):
        name = known.english if dataset == "trashnet" else known.chinese
        table += [Rule(known.english, bin=known.bin), Rule(known.chinese, bin=known.bin)]
        if known.id:
            table.append(Rule(str(int(known.id) + first_id), name, known.bin))
    return table


def read_table(path: Path, *, is_named: bool = False) -> Table:
    """The rules in a file. There are none if it is some other kind of file.

    In JSON, any key over a list of classes is a bin if the file `is_named` by the user. In a file
    that was only found, such a key may be "names" or "en".
    """
    if path.suffix.lower() == ".json":
        return _from_json(read_json(path), any_bins=is_named or path.stem == _RULE_FILE)
    rows = read_rows(path, lambda row: _header(row) is not None)
    if rows or path.suffix.lower() in WORKBOOK_SUFFIXES:
        table = _from_rows(path, rows)
    else:
        table = _from_lines(read_text(path).splitlines())
    return _without_repeats(path, table)


def _without_repeats(path: Path, table: Table) -> Table:
    meanings: dict[str, Rule] = {}
    said: dict[tuple[str, str], object] = {}
    for rule in table:
        if meanings.setdefault(code_key(rule.old), rule) != rule:
            raise UnreadableText(path, f"it has two different rules for '{rule.old}'")
        for column, value in (("hazardous", rule.hazardous), ("treatment", rule.treatment)):
            if value is None or not rule.bin:
                continue
            if said.setdefault((bin_key(rule.bin), column), value) != value:
                raise UnreadableText(
                    path, f"the rows of the bin '{rule.bin}' differ in {column}, which is the bin's"
                )
    return list(meanings.values())


def named_by_position(names: Iterable[str]) -> Table:
    return [_renaming(str(number), name) for number, name in enumerate(names)]


def _renaming(old: str, name: str) -> Rule:
    """A rule for a name that may carry its bin, as in "厨余垃圾/蛋壳"."""
    bin, rest = split_joined(name) if "/" in name or not name.isascii() else (None, name)
    return Rule(old, rest, bin)


def _from_json(content: Any, *, any_bins: bool) -> Table:
    if isinstance(content, list) and all(isinstance(name, str) for name in content):
        return named_by_position(content)
    if not isinstance(content, dict):
        return []
    table = []
    for key, value in content.items():
        if isinstance(value, list) and (any_bins or bin_named(key)):
            table += [Rule(str(name), bin=bin_in_cell(key)) for name in value]
        elif isinstance(value, str):
            table.append(_renaming(key, value))
        elif isinstance(value, int):
            table.append(_renaming(str(value), key))
        else:
            return []
    return table


def _header(row: Row) -> dict[str, int] | None:
    titles = [re.sub(r"[_\s]+", " ", fold(cell)) for cell in row]
    columns: dict[str, int] = {}
    for role, names in _TITLES.items():
        free = [titles.index(name) for name in names if name in titles]
        if free := [at for at in free if at not in columns.values()]:
            columns[role] = free[0]
    return columns if "old" in columns and len(columns) > 1 else None


def _from_rows(path: Path, rows: list[Row]) -> Table:
    columns = (rows and _header(rows[0])) or {}
    table = []
    for row in rows[1:]:
        cells = dict.fromkeys(_TITLES, "")
        cells |= {role: row[at] for role, at in columns.items() if at < len(row)}
        if not cells["old"] or row == rows[0]:
            continue
        if any(row[len(rows[0]) :]):
            raise UnreadableText(
                path, f"the row of '{cells['old']}' has more cells than the header"
            )
        table.append(_rule(path, cells))
    return table


def _rule(path: Path, cells: dict[str, str]) -> Rule:
    old, bin, treatment = cells["old"], bin_in_cell(cells["bin"]), fold(cells["treatment"])

    def answer(column: str) -> bool | None:
        word = fold(cells[column])
        if word not in ("", column, *_YES, *_NO):
            raise UnreadableText(
                path, f"{column} is '{cells[column]}' for '{old}', and must be yes or no"
            )
        return word not in _NO if word else None

    if treatment not in ("", *TREATMENTS):
        raise UnreadableText(
            path, f"the treatment '{treatment}' of '{old}' is none of {listing(TREATMENTS)}"
        )
    drop, hazardous = bool(answer("drop")), answer("hazardous")
    if (hazardous or treatment) and not bin:
        raise UnreadableText(
            path, f"'{old}' has no bin, and it is a bin that is hazardous or has a treatment"
        )
    return Rule(old, cells["new"] or None, bin, drop, hazardous, treatment or None)


def _from_lines(lines: Iterable[str]) -> Table:
    """Lines such as "00_03 can" or "can: 00_03", or else one name to a line."""
    filled = [line.strip() for line in lines if line.strip() and not line.lstrip().startswith("#")]
    forms = (rf"(?P<code>{_CODE}){_GAP}(?P<name>.+)", rf"(?P<name>.+?){_GAP}(?P<code>{_CODE})")
    readings = ([re.fullmatch(form, line) for line in filled] for form in forms)
    matches = max(([match for match in reading if match] for reading in readings), key=len)
    if 2 * len(matches) <= len(filled):
        return named_by_position(filled)
    names = {match["code"]: match["name"] for match in matches}
    table = []
    for match in matches:
        rule = _renaming(match["code"], match["name"].strip("\"'"))
        # In two-level codes, the first half has a line of its own that names the bin.
        above = re.split("[_-]", rule.old)[0]
        bin = bin_named(names.get(above, "")) if above != rule.old else None
        table.append(Rule(rule.old, rule.new, rule.bin or bin))
    return table
