"""Files from the Hugging Face hub."""

from pathlib import Path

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
