"""What cleaning set aside, and examples of each kind of finding."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from wastebench.datasets.curation.findings import (
    findings,
    reason_title,
)
from wastebench.datasets.errors import counted
from wastebench.datasets.items import (
    COPY,
    MISSING,
    UNREADABLE,
    readable,
    with_issue,
)
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Photos, Picture, Text
from wastebench.evaluation.report.sections import section
from wastebench.evaluation.report.thumbnails import thumbnails

_EXAMPLES = 6


@section("quality", "Data quality", order=120)
def data_quality(content: Content) -> Iterator[Block]:
    data = content.data
    sentences = [
        f"The dataset has {counted(data['items'], 'item')}, of which {data['kept']:,} are in use."
    ]
    if data["excluded"]:
        reasons = (
            f"{count:,} ({reason_title(reason)})" for reason, count in data["excluded"].items()
        )
        sentences.append(f"Set aside: {', '.join(reasons)}.")
    if data["shot_groups"]:
        sentences.append(
            f"Repeated shots and close lookalikes make {counted(data['shot_groups'], 'group')} "
            f"with {data['items_in_shot_groups']:,} items, and no group has items on both sides "
            "of the split."
        )
    if data["findings"]:
        sentences.append(
            "Only unreadable files, copies and leaks are set aside automatically; every other "
            "finding waits for a person, and until then the item counts as given."
        )
    yield Text(" ".join(sentences))
    yield from (Text(warning, "note") for warning in content.warnings)
    for kind, finding in findings().items():
        if count := data["findings"].get(kind):
            yield Photos(
                finding.title.capitalize(), counted(count, "item"), examples(content.items, kind)
            )


def examples(items: pd.DataFrame, kind: str) -> list[Picture]:
    """The worst few items with a finding. A copy comes beside the best of its group."""
    column, descending = findings()[kind].queue
    worst = with_issue(items, kind).sort_values([column, "name"], ascending=[not descending, True])
    if column == "copy_group":
        shown = worst["copy_group"].unique()[: _EXAMPLES // 2]
        groups = readable(items[items["copy_group"].isin(shown)])
        groups = groups.assign(lesser=groups.index.isin(with_issue(groups, COPY).index))
        worst = groups.sort_values(["copy_group", "lesser"]).groupby("copy_group").head(2)
    worst = worst.head(_EXAMPLES)
    if kind in (UNREADABLE, MISSING):
        pictures = [Picture(None, caption=name) for name in worst["name"]]
    else:
        pictures = thumbnails(worst)
    return [
        replace(picture, detail=dict(zip(issues, told, strict=True)).get(kind, "The one to keep."))
        for picture, issues, told in zip(pictures, worst["issues"], worst["reasons"], strict=True)
    ]
