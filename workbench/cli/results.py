"""The commands that show how a run did."""

import time
from contextlib import suppress
from typing import Annotated

from typer import Option

from wastebench.cli.options import (
    Dataset,
    Json,
    OldRun,
    Out,
)
from wastebench.cli.running import command


def evaluate(dataset: Dataset, run: OldRun = None, as_json: Json = False) -> None:
    """Score a run on the items that it held out."""
    command(as_json, lambda api, _: api.evaluate(dataset, run=run))


def browse(
    dataset: Dataset,
    run: Annotated[
        list[str] | None, Option(help="The run, or two to see where they disagree.")
    ] = None,
    confusion: Annotated[
        str | None, Option(metavar="A:B", help="Show the mistakes between two classes.")
    ] = None,
    issue: Annotated[
        str | None,
        Option(metavar="KIND", help="Review a finding: copy, label, off_topic, blurry ..."),
    ] = None,
    port: Annotated[int | None, Option(help="Default: 5151, or any free port.")] = None,
    no_open: Annotated[bool, Option("--no-open", help="Do not open a browser.")] = False,
    as_json: Json = False,
) -> None:
    """Look at mistakes and findings in the FiftyOne App."""
    browsing = command(
        as_json,
        lambda api, _: api.browse(
            dataset, run=run, confusion=confusion, issue=issue, port=port, open_browser=not no_open
        ),
    )
    with browsing, suppress(KeyboardInterrupt):
        while True:
            time.sleep(3600)


def report(
    dataset: Dataset,
    run: Annotated[list[str] | None, Option(help="The run, or several to compare.")] = None,
    out: Out = None,
    confusion: Annotated[
        list[str] | None, Option(metavar="A:B", help="Look closely at these mistakes.")
    ] = None,
    explain: Annotated[
        list[str] | None, Option(metavar="PHOTO", help="Look closely at this photo.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write a report as HTML, JSON and Markdown."""
    command(
        as_json,
        lambda api, _: api.report(
            dataset, run=run, out=out, confusion=confusion or (), explain=explain or ()
        ),
    )
