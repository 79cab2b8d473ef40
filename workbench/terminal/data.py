"""How the results of work on datasets read."""

from wastebench.commands.audit import Audited
from wastebench.commands.clean import Cleaned
from wastebench.commands.credit import Credited
from wastebench.commands.delete import Deleted
from wastebench.commands.export import Exported
from wastebench.commands.ingest import Ingested
from wastebench.commands.relink import Relinked
from wastebench.commands.review import Reviewed
from wastebench.commands.taxonomy import Taxonomy
from wastebench.datasets.curation.findings import (
    findings,
    reason_title,
)
from wastebench.datasets.errors import counted, listing
from wastebench.datasets.splits.summary import Split
from wastebench.datasets.taxonomy.bins import no_bin_note
from wastebench.demo.messy_set import Drawn
from wastebench.terminal.printer import INDENT, MOST_NAMED, Printer, describe, first, tally


@describe.register
def _drawn(drawn: Drawn, out: Printer) -> None:
    out.say(
        "Demo",
        f"These pictures are drawn, not photographed, so the figures say nothing about real "
        f"waste. Planted among them: {counted(len(drawn.copies), 'copy', 'copies')}, "
        f"{counted(len(drawn.conflicts), 'file')} under two labels, "
        f"{counted(len(drawn.wrong_labels), 'wrong label')} and "
        f"{counted(len(drawn.broken), 'broken file')}.",
    )


@describe.register
def _ingested(result: Ingested, out: Printer) -> None:
    files = result.files
    classes = f" in {counted(len(result.classes), 'class', 'classes')}" if result.classes else ""
    bins = counted(len(result.bins), "bin")
    if result.bins and result.no_bin:
        classes += f" ({len(result.classes) - len(result.no_bin)} of them in {bins})"
    elif result.bins:
        classes += f" and {bins}"
    changes = {"new": result.added, "changed": result.changed, "missing": result.missing}
    outcomes = {
        "ingested": files.ingested,
        "read as labels": files.annotations,
        "ignored": files.ignored,
        "set aside": len(files.set_aside),
    }
    is_first = result.added == result.ingested and not result.missing
    out.say(
        "Ingest",
        f"Recognised {result.layout}.",
        f"{counted(result.ingested, 'item')}{classes}, as '{result.dataset}'.",
        files.total != files.ingested and f"{counted(files.total, 'file')}: {tally(outcomes)}.",
        not is_first and f"Since the last time: {tally(changes) or 'no change'}.",
        result.given_split and f"Given split: {tally(result.given_split)}.",
        result.fields and f"Extra fields: {listing(result.fields)}.",
        result.unlabelled and f"{counted(result.unlabelled, 'item')} without a label.",
        result.boxes_clipped
        and f"Clipped {counted(result.boxes_clipped, 'box', 'boxes')} to the photo's edge.",
    )
    by_reason: dict[str, list[str]] = {}
    for name, reason in files.set_aside.items():
        by_reason.setdefault(reason, []).append(name)
    out.say(
        "",
        *first([f"Set aside {listing(names, 3)}: {why}." for why, names in by_reason.items()]),
        *first([f"Set aside a box of {fault}." for fault in result.boxes_set_aside]),
        files.not_found and f"Listed, but no single image matches: {listing(files.not_found, 3)}.",
        result.no_bin and no_bin_note(result.no_bin),
        *result.notes,
        style="yellow",
    )


@describe.register
def _taxonomy(result: Taxonomy, out: Printer) -> None:
    rows = [
        [it.name, it.bin or "", listing(it.source_labels, 4), f"{it.items:,}", it.dropped or ""]
        for it in result.classes
    ]
    out.table(["Class", "Bin", "In the source", "Items", "Dropped"], rows, left=3)
    if bins := [
        [it.name, "yes" * it.hazardous, it.treatment or "", len(it.classes), f"{it.items:,}"]
        for it in result.bins
    ]:
        out.gap()
        out.table(["Bin", "Hazardous", "Treatment", "Classes", "Items"], bins, left=3)
    out.say("", result.no_bin and no_bin_note(result.no_bin), *result.notes, style="yellow")


@describe.register
def _relinked(result: Relinked, out: Printer) -> None:
    out.say("Relink", f"Found {counted(result.relinked, 'photo')} of '{result.source}'.")
    if result.not_found:
        out.say("", f"Not found: {listing(result.not_found, MOST_NAMED)}.", style="yellow")


@describe.register
def _audited(result: Audited, out: Printer) -> None:
    out.say(
        "Audit",
        f"{counted(result.copy_groups, 'group')} of copies. "
        f"{counted(result.shot_groups, 'group')} of repeated shots"
        + (f", the largest of {result.largest_group}." if result.shot_groups else "."),
    )
    conflicts = [f"One photo, different labels: {listing(files)}" for files in result.conflicts]
    out.say("", *first(conflicts), style="yellow")
    out.say("", *first(result.warnings), style="yellow")
    out.say("", result.suggested and f"Suggested: {tally(result.suggested)}.")
    found = [kind for kind in findings() if kind in result.issues]
    if found:
        rows = [[kind, findings()[kind].title, f"{result.issues[kind]:,}"] for kind in found]
        out.gap()
        out.table(["Issue", "Finding", "Items"], rows, left=2, indent=INDENT)
        out.gap()
        asked = [kind for kind in found if findings()[kind].needs_review]
        out.suggest("", "browse", result.dataset, "--issue", (asked or found)[0])


@describe.register
def _cleaned(result: Cleaned, out: Printer) -> None:
    reasons = listing(f"{count:,} ({reason_title(why)})" for why, count in result.excluded.items())
    verb = "Would keep" if result.dry_run else "Kept"
    out.say(
        "Clean",
        f"{verb} {counted(result.kept, 'item')}. Set aside: {reasons or 'none'}.",
        result.restored and f"Back in: {listing(result.restored, MOST_NAMED)}.",
        result.dry_run and f"Newly set aside: {listing(result.newly_excluded) or 'none'}.",
    )


@describe.register
def _reviewed(result: Reviewed, out: Printer) -> None:
    count, is_list = counted(len(result.decisions), "decision"), result.decision == "list"
    told = {"list": f"The log has {count}.", "undo": f"Took back {count}."}
    out.say(
        "Review",
        told.get(result.decision, f"Logged {count}."),
        result.skipped and f"{counted(result.skipped, 'item')} had no suggestion to accept.",
    )
    if shown := result.decisions if is_list else result.decisions[-MOST_NAMED:]:
        rows = [
            [
                one.number,
                one.time[:16].replace("T", " "),
                f"{one.name} {one.box or ''}".strip(),
                f"{one.decision} (lapsed)" if one.lapsed else one.decision,
                one.label or "",
                one.replaced,
                one.made_in,
            ]
            for one in shown
        ]
        out.gap()
        out.table(["", "UTC", "Item", "Decision", "Label", "Before", "Made in"], rows, left=7)


@describe.register
def _split(result: Split, out: Printer) -> None:
    leaks, groups = counted(result.leaks_set_aside, "item"), counted(result.groups, "group")
    out.say(
        "Split",
        f"{tally(result.counts)} ({result.description}), in {groups}.",
        result.leaks_set_aside and f"Set aside {leaks} that would leak into held-out items.",
    )
    out.say("", *result.notes, style="yellow")


@describe.register
def _credited(result: Credited, out: Printer) -> None:
    rows = [
        [one.source, one.authors or "unknown", one.licence or "unknown", one.link or ""]
        for one in result.sources
    ]
    out.table(["Source", "Authors", "Licence", "Link"], rows, left=4)


@describe.register
def _exported(result: Exported, out: Printer) -> None:
    what = f"Run '{result.run}'" if result.run else counted(result.items, "item")
    out.say("Export", f"{what} in {result.path}", wrap=False)
    out.say("", *result.notes, style="yellow")


@describe.register
def _deleted(result: Deleted, out: Printer) -> None:
    if gone := result.removal:
        out.say(
            "Delete",
            f"Removed the source '{gone.source}' and its {counted(gone.items, 'item')} from "
            f"'{result.dataset}'. The photos were not touched.",
            gone.back_in_use
            and f"Back in use: {counted(gone.back_in_use, 'item')} that it had displaced.",
            gone.decided
            and f"The decisions on {counted(gone.decided, 'item')} return if you add it again.",
        )
        out.say("", *gone.notes, style="yellow")
        return
    what = f"run '{result.run}' of " if result.run else ""
    what = "the unfinished trainings of " if result.unfinished else what
    out.say("Delete", f"Deleted {what}'{result.dataset}'. The photos were not touched.")
