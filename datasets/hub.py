"""Files from the Hugging Face hub."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.progress import console


def fetch(repository: str, file: str, *, kind: str, what: str) -> Path:
    """The file in the hub's cache. Once it is there, no request is made."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    cached = try_to_load_from_cache(repository, file, repo_type=kind)
    if isinstance(cached, str):
        return Path(cached)
    console.print(f"Downloading {what}, once.", style="dim")
    try:
        return Path(hf_hub_download(repository, file, repo_type=kind))
    except Exception as error:  # The hub client passes on its HTTP library's many errors.
        raise WastebenchError(
            f"Could not fetch {what} ({file} of {repository}) from Hugging Face. Connect to the "
            "internet once, or set HF_ENDPOINT to a mirror, and run the command again."
        ) from error


def read_weights(file: Path, prefix: str = "") -> dict[str, np.ndarray]:
    """The arrays of a fetched safetensors file whose names start with `prefix`."""
    try:
        with safe_open(file, "numpy") as stored:
            names = stored.keys()
            return {name: stored.get_tensor(name) for name in names if name.startswith(prefix)}
    except SafetensorError as error:
        raise damaged(file) from error


def damaged(file: Path) -> WastebenchError:
    return WastebenchError(f"{file.resolve()} is damaged. Delete it, and it is downloaded again.")
