"""How the figures came about, and the run's record."""

from collections.abc import Iterator, Mapping

from wastebench.datasets.errors import counted
from wastebench.datasets.runs import IMPORTED
from wastebench.evaluation.formats import decimal, describe_point, percent, shown_settings
from wastebench.evaluation.report.content import Content
from wastebench.evaluation.report.document import Block, Facts, Text
from wastebench.evaluation.report.sections import section


@section("method", "Method", order=130)
def method(content: Content) -> Iterator[Block]:
    result, run = content.evaluation, content.run
    sentences = [
        "The accuracy's interval is a 95% Clopper–Pearson interval, widened by Korn and Graubard's "
        f"method to allow for the test items falling into {counted(result.group_count, 'group')}. "
        "A recall's takes a group's items as wholly alike, and macro F1's is from a jackknife over "
        "the groups. They cover the luck of which items were tested, not how the model would do on "
        "photos taken elsewhere."
    ]
    if run.model != IMPORTED and run.tuned_on == 0:
        sentences.append(
            "Its settings were given after earlier runs had been scored. If those scores chose "
            "them, the figures are too high."
            if run.set_by_hand
            else "Test items chose no setting of the model."
        )
    sentences.append(
        "Specificity and AUC set each class against the rest, and means are over the classes that "
        "have test items."
    )
    yield Text(" ".join(sentences))

    classes = "chosen classes" if run.subset else "all classes"
    created = run.created[:16].replace("T", " ")
    yield Facts(
        {
            "Model": f"{run.model}: {run.description}",
            "Labels": "the bins" if run.level == "major" else classes,
            "Split": run.split.describe(),
            "Items": _pairs(run.counts),
            "Settings": describe_point(shown_settings(run.settings)) or "none",
            "Calibration": f"log loss {decimal(result.log_loss)}, expected calibration error "
            f"{percent(result.calibration_error)}",
            "Trained": f"{created} UTC, in {run.seconds:.1f} s, with seed {run.seed}",
            "Data fingerprint": run.fingerprint,
            "Versions": _pairs(run.versions),
        }
    )


def _pairs(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name} {value}" for name, value in values.items())
