"""The command line. It parses, calls the API and prints.

The API takes seconds to import, so that waits until a command runs and `--help` stays instant.
"""

import io
import sys

import typer

from wastebench.cli import data, jobs, models, results, studies
from wastebench.datasets.process import claim_process

app = typer.Typer(
    help="From a folder of waste photos to a clean dataset, a classifier and an honest report.",
    epilog="Start with `wastebench demo`, or `wastebench run FOLDER`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for function in (
    *(jobs.demo, jobs.run),
    *(data.ingest, data.taxonomy, data.relink, data.audit, data.clean, data.split),
    *(models.preview, models.train, models.tune, models.import_predictions),
    *(results.evaluate, results.browse, results.report),
    *(studies.compare, studies.robustness, studies.impact, studies.reproduce),
    *(models.predict, data.export, data.delete),
):
    app.command()(function)
app.command("list")(data.list_datasets)
app.command("models")(models.list_models)


def main() -> None:
    claim_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A class name that the terminal's encoding lacks must not end the command.
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="wastebench")
