"""How lists of datasets, models and predictions read."""

from wastebench.commands.list import DatasetSummary
from wastebench.commands.models import ModelSummary
from wastebench.datasets.errors import listing
from wastebench.evaluation.formats import percent
from wastebench.runs.predictor import Prediction
from wastebench.terminal.printer import Printer, describe


@describe.register
def _rows(rows: list, out: Printer) -> None:
    if not rows:
        out.say("List", "No datasets yet. Start with `wastebench demo`.")
    elif isinstance(rows[0], ModelSummary):
        _models(rows, out)
    else:
        cells = list(map(_answer if isinstance(rows[0], Prediction) else _dataset, rows))
        header = [title for title in cells[0] if any(row[title] != "" for row in cells)]
        out.table(header, ([row[title] for title in header] for row in cells), left=len(header))


def _models(models: list[ModelSummary], out: Printer) -> None:
    rows = [(f"{it.name} (default)" if it.default else it.name, it.description) for it in models]
    if len(models) > 1:
        rows += [
            ("timm:NAME", "Any timm network, fine-tuned."),
            ("frozen:NAME", "A head on any frozen timm network."),
        ]
    out.table(["Model", "What it is"], rows, left=2)
    out.gap()
    if len(models) > 1:
        out.suggest("Settings", "models", "NAME")
    else:
        defaults = models[0].settings.items()
        out.table(
            ["--set", "Default"], ((k, "auto" if v is None else v) for k, v in defaults), left=2
        )


def _answer(row: Prediction) -> dict[str, object]:
    return {
        "Photo": row.path,
        "Class": row.label or f"({row.unreadable or f'unsure: {row.guess}?'})",
        "Bin": row.major or "",
        "Confidence": "" if row.confidence is None else percent(row.confidence),
        "Note": "unfamiliar" if row.unfamiliar else "",
    }


def _dataset(row: DatasetSummary) -> dict[str, object]:
    facts = {
        "Items": f"{row.items:,}",
        "Set aside": f"{row.excluded:,}",
        "Classes": row.classes,
        "Split": row.split or "none",
        "Runs": listing(row.runs) or "none",
        "Unfinished": listing(row.unfinished),
    }
    shown = dict.fromkeys(facts, "") if row.unopened else facts
    return {"Dataset": row.name, **shown, "Note": row.unopened or ""}
