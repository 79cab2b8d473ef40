"""A workbench for waste-image datasets. The commands are functions in `wastebench.api`."""

import os

from wastebench.datasets.errors import WastebenchError

# The libraries read these when they are imported.
os.environ.setdefault("FIFTYONE_DO_NOT_TRACK", "true")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")
# NumPy and SciPy each bring an OpenBLAS, whose idle threads would spin against the other's.
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")

__all__ = ["WastebenchError"]
