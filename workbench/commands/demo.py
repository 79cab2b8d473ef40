"""demo: the whole job, on drawn pictures."""

from typing import Unpack

from wastebench.command import command
from wastebench.commands.run import Job, OnStage, run
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.home import data_folder
from wastebench.datasets.store.dataset import Store
from wastebench.demo.messy_set import Drawn, draw_messy_set
from wastebench.options import Out

_NAME = "demo"


@command
def demo(*, on_stage: OnStage = None, **options: Unpack[Out]) -> Job:
    """Draw a small messy set of pictures, and run the whole job on it as the dataset "demo".

    Args:
        on_stage: Is called with each stage's result.

    Returns:
        Each stage's result.
    """
    earlier = Store.find(_NAME)
    if earlier and any(source.name != Drawn.SOURCE_NAME for source in earlier.state.sources):
        raise WastebenchError(
            f"A dataset of your own is named '{_NAME}', and the demo would overwrite it. "
            "Rename or delete it first."
        )
    drawn = draw_messy_set(data_folder(Drawn.SOURCE_NAME))
    if on_stage:
        on_stage(drawn)
    if earlier and any(source.origin != str(drawn.folder) for source in earlier.state.sources):
        earlier.delete()  # It was drawn under another WASTEBENCH_HOME.
    return run(drawn.folder, name=_NAME, out=options["out"], on_stage=on_stage)
