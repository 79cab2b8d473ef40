"""Results as text for people, or as JSON for programs."""

import dataclasses
import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from functools import singledispatchmethod
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from wastebench.datasets import progress
from wastebench.datasets.errors import counted, listing
from wastebench.datasets.items import COPY, ISSUES, LEAK, MISSING, REASONS, UNREADABLE
from wastebench.demo.messy_set import Drawn
from wastebench.evaluation.report.wording import interval, percent
from wastebench.evaluation.scoring import Evaluation
from wastebench.stages.auditing import Audited
from wastebench.stages.browsing import Browsing
from wastebench.stages.cleaning import Cleaned
from wastebench.stages.evaluating import Report
from wastebench.stages.exporting import Exported
from wastebench.stages.ingesting import Ingested
from wastebench.stages.managing import DatasetSummary, Deleted, ModelSummary
from wastebench.stages.naming import Taxonomy
from wastebench.stages.predicting import Prediction
from wastebench.stages.relinking import Relinked
from wastebench.stages.splitting import Split
from wastebench.stages.training import Trained
from wastebench.stages.whole_job import Job

_INDENT = 10
_MOST_NAMED = 5
# A file name could otherwise carry commands for the terminal.
_CONTROLS = dict.fromkeys([*range(32), *range(127, 160)], "\ufffd")


class Terminal:
    def __init__(self, output: TextIO, *, as_json: bool) -> None:
        self._output = output
        self._as_json = as_json
        self._console = Console(file=output, highlight=False, markup=False, emoji=False)
        if not self._console.is_terminal:
            self._console.width = 1000

    def show(self, result: object) -> None:
        if self._as_json:
            self._print_json(result)
        else:
            self._describe(result)

    def show_stage(self, result: object) -> None:
        if not self._as_json:
            self._describe(result)

    def show_error(self, error: Exception) -> None:
        progress.console.print(Text.assemble(("Error: ", "bold red"), _text(error)))
        if self._as_json:
            self._print_json({"error": str(error)})

    def _print_json(self, result: object) -> None:
        def plain(value: Any) -> object:
            if not dataclasses.is_dataclass(value):
                return str(value)
            shown = (field.name for field in dataclasses.fields(value) if field.repr)
            return {name: getattr(value, name) for name in shown}

        print(json.dumps(result, default=plain, allow_nan=False), file=self._output, flush=True)

    def _say(self, stage: str, *lines: object, style: str = "", wrap: bool = True) -> None:
        """Print lines beside a stage's name. Paths and commands are not wrapped, so they paste."""
        for at, line in enumerate(filter(None, lines)):
            text = _text(line, style)
            pieces = text.wrap(self._console, self._console.width - _INDENT) if wrap else [text]
            for number, piece in enumerate(pieces):
                piece.rstrip()
                margin = (stage if at == number == 0 else "").ljust(_INDENT)
                self._console.print(Text.assemble((margin, "bold cyan"), piece), soft_wrap=True)

    def _table(
        self,
        header: Sequence[str],
        rows: Iterable[Sequence[object]],
        *,
        left: int = 1,
        indent: int = 0,
    ) -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for at, title in enumerate(header):
            table.add_column(
                _text(title), justify="left" if at < left else "right", overflow="fold"
            )
        for row in rows:
            table.add_row(*map(_text, row))
        self._console.print(Padding(table, (0, 0, 0, indent), expand=False))

    def _suggest(self, stage: str, *words: str) -> None:
        self._say(stage, shlex.join(["wastebench", *words]), style="green", wrap=False)

    @singledispatchmethod
    def _describe(self, result: object) -> None:
        raise TypeError(f"No description for {type(result).__name__}")

    @_describe.register
    def _drawn(self, drawn: Drawn) -> None:
        self._say(
            "Demo",
            f"These pictures are drawn, not photographed, so the figures say nothing about real "
            f"waste. Planted among them: {counted(len(drawn.copies), 'copy', 'copies')}, "
            f"{counted(len(drawn.conflicts), 'file')} under two labels, "
            f"{counted(len(drawn.wrong_labels), 'wrong label')} and "
            f"{counted(len(drawn.broken), 'broken file')}.",
        )

    @_describe.register
    def _ingested(self, result: Ingested) -> None:
        files = result.files
        classes = counted(len(result.classes), "class", "classes")
        bins = f" and {counted(len(result.bins), 'bin')}" if result.bins else ""
        changes = {"new": result.added, "changed": result.changed, "missing": result.missing}
        outcomes = {
            "ingested": files.ingested,
            "read as labels": files.annotations,
            "ignored": files.ignored,
            "set aside": len(files.set_aside),
        }
        is_first = result.added == result.ingested and not result.missing
        self._say(
            "Ingest",
            f"Recognised {result.layout}.",
            f"{counted(result.ingested, 'item')} in {classes}{bins}, as '{result.dataset}'.",
            files.total != files.ingested
            and f"{counted(files.total, 'file')}: {_tally(outcomes)}.",
            not is_first and f"Since the last time: {_tally(changes) or 'no change'}.",
            result.given_split and f"Given split: {_tally(result.given_split)}.",
            result.fields and f"Extra fields: {listing(result.fields)}.",
            result.unlabelled and f"{counted(result.unlabelled, 'item')} without a label.",
            result.boxes_clipped
            and f"Clipped {counted(result.boxes_clipped, 'box', 'boxes')} to the photo's edge.",
        )
        by_reason: dict[str, list[str]] = {}
        for name, reason in files.set_aside.items():
            by_reason.setdefault(reason, []).append(name)
        self._say(
            "",
            *_first([f"Set aside {listing(names, 3)}: {why}." for why, names in by_reason.items()]),
            *_first([f"Set aside a box of {fault}." for fault in result.boxes_set_aside]),
            files.not_found
            and f"Listed, but no single image matches: {listing(files.not_found, 3)}.",
            *result.notes,
            style="yellow",
        )

    @_describe.register
    def _taxonomy(self, result: Taxonomy) -> None:
        rows = [
            [it.name, it.bin or "", listing(it.source_labels, 4), f"{it.items:,}", it.dropped or ""]
            for it in result.classes
        ]
        self._table(["Class", "Bin", "In the source", "Items", "Dropped"], rows, left=3)
        self._say("", *result.notes, style="yellow")

    @_describe.register
    def _relinked(self, result: Relinked) -> None:
        self._say("Relink", f"Found {counted(result.relinked, 'photo')} of '{result.source}'.")
        if result.not_found:
            self._say("", f"Not found: {listing(result.not_found, _MOST_NAMED)}.", style="yellow")

    @_describe.register
    def _audited(self, result: Audited) -> None:
        self._say(
            "Audit",
            f"{counted(result.copy_groups, 'group')} of copies. "
            f"{counted(result.shot_groups, 'group')} of repeated shots"
            + (f", the largest of {result.largest_group}." if result.shot_groups else "."),
        )
        conflicts = [f"One photo, different labels: {listing(files)}" for files in result.conflicts]
        self._say("", *_first(conflicts), style="yellow")
        self._say("", *_first(result.warnings), style="yellow")
        self._say("", result.suggested and f"Suggested: {_tally(result.suggested)}.")
        found = [kind for kind in ISSUES if kind in result.issues]
        if found:
            rows = [[kind, ISSUES[kind], f"{result.issues[kind]:,}"] for kind in found]
            self._console.print()
            self._table(["Issue", "Finding", "Items"], rows, left=2, indent=_INDENT)
            self._console.print()
            asked = [kind for kind in found if kind not in (UNREADABLE, MISSING, COPY, LEAK)]
            self._suggest("", "browse", result.dataset, "--issue", (asked or found)[0])

    @_describe.register
    def _cleaned(self, result: Cleaned) -> None:
        reasons = listing(f"{count:,} ({REASONS[why]})" for why, count in result.excluded.items())
        verb = "Would keep" if result.dry_run else "Kept"
        self._say(
            "Clean",
            f"{verb} {counted(result.kept, 'item')}. Set aside: {reasons or 'none'}.",
            result.restored and f"Back in: {listing(result.restored, _MOST_NAMED)}.",
            result.dry_run and f"Newly set aside: {listing(result.newly_excluded) or 'none'}.",
        )

    @_describe.register
    def _split(self, result: Split) -> None:
        leaks, groups = counted(result.leaks_set_aside, "item"), counted(result.groups, "group")
        self._say(
            "Split",
            f"{_tally(result.counts)} ({result.description}), in {groups}.",
            result.leaks_set_aside and f"Set aside {leaks} that would leak into held-out items.",
        )
        self._say("", *result.notes, style="yellow")

    @_describe.register
    def _trained(self, result: Trained) -> None:
        how = "is up to date" if result.reused else f"took {result.seconds:.1f} s"
        self._say("Train", f"Run '{result.run}' on {len(result.classes)} classes {how}.")

    @_describe.register
    def _evaluation(self, result: Evaluation) -> None:
        self._say(
            "Evaluate",
            f"Accuracy {percent(result.accuracy)} (95% interval "
            f"{interval(result.accuracy_interval)}) on {counted(result.count, 'test item')}.",
            style="bold",
        )
        if original := result.on_original_labels:
            self._say(
                "",
                f"Before review: {percent(original.accuracy)} "
                f"({interval(original.accuracy_interval)}) on {counted(original.count, 'item')}.",
            )
        figures = ("precision", "recall", "f1", "specificity", "auc")
        rows = [
            [row.name, f"{row.count:,}", *(percent(getattr(row, name)) for name in figures)]
            for row in result.per_class
        ]
        rows += [
            [f"{kind} mean", "", *(percent(getattr(result, f"{kind}_{name}")) for name in figures)]
            for kind in ("macro", "weighted")
        ]
        self._console.print()
        self._table(
            ["Class", "Items", "Precision", "Recall", "F1", "Specificity", "AUC"], rows, indent=2
        )
        self._console.print()
        worst = [f"{pair.first}:{pair.second} ({pair.count})" for pair in result.worst_confusions]
        self._say("", worst and f"Most confused: {listing(worst[:3])}.")
        self._say("", *result.notes, style="yellow")

    @_describe.register
    def _report(self, result: Report) -> None:
        self._say("Report", result.html, wrap=False)

    @_describe.register
    def _job(self, job: Job) -> None:
        worst = job.evaluation.worst_confusions
        pair = ["--confusion", f"{worst[0].first}:{worst[0].second}"] if worst else []
        self._suggest("Next", "browse", job.dataset, *pair)

    @_describe.register
    def _browsing(self, result: Browsing) -> None:
        self._say("Browse", result.showing, f"The App is at {result.url} until you press Ctrl-C.")

    @_describe.register
    def _exported(self, result: Exported) -> None:
        self._say("Export", f"{counted(result.items, 'item')} in {result.path}", wrap=False)
        self._say("", *result.notes, style="yellow")

    @_describe.register
    def _deleted(self, result: Deleted) -> None:
        what = f"run '{result.run}' of " if result.run else ""
        self._say("Delete", f"Deleted {what}'{result.dataset}'. The photos were not touched.")

    @_describe.register
    def _rows(self, rows: list) -> None:
        if not rows:
            self._console.print("No datasets yet. Start with `wastebench demo`.")
            return
        cells = [_cells(row) for row in rows]
        self._table(list(cells[0]), (list(row.values()) for row in cells), left=len(cells[0]))


def _cells(row: DatasetSummary | ModelSummary | Prediction) -> dict[str, object]:
    if isinstance(row, Prediction):
        return {
            "Photo": row.path,
            "Class": row.label or f"({row.unreadable})",
            "Bin": row.major or "",
            "Confidence": percent(row.confidence) if row.label else "",
        }
    if isinstance(row, ModelSummary):
        return {
            "Model": f"{row.name} (default)" if row.default else row.name,
            "What it is": row.description,
            "Settings": listing(
                f"{key}={'auto' if value is None else value}" for key, value in row.settings.items()
            ),
        }
    return {
        "Dataset": row.name,
        "Items": f"{row.items:,}",
        "Set aside": f"{row.excluded:,}",
        "Classes": row.classes,
        "Split": row.split or "none",
        "Runs": listing(row.runs) or "none",
    }


def _text(value: object, style: str = "") -> Text:
    return Text(str(value).translate(_CONTROLS), style)


def _tally(counts: Mapping[str, int]) -> str:
    return listing(f"{count:,} {name}" for name, count in counts.items() if count)


def _first(lines: Sequence[str]) -> list[str]:
    rest = len(lines) - _MOST_NAMED
    return [*lines[:_MOST_NAMED], *([f"And {rest:,} more; --json lists all."] if rest > 0 else [])]
