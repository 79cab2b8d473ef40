"""Class folders, as torchvision's ImageFolder, timm and Hugging Face's imagefolder read them."""

import re
from pathlib import Path, PurePosixPath

import pandas as pd

from wastebench.datasets.errors import listing
from wastebench.datasets.exporting.files import file_names, write_plain_image
from wastebench.datasets.exporting.tables import csv_text
from wastebench.datasets.items import images_of
from wastebench.datasets.progress import tracked_map
from wastebench.datasets.splits.plan import TRAIN
from wastebench.datasets.taxonomy.names import in_natural_order

MANIFEST = "manifest.csv"
_SPLIT_WORD = re.compile(
    r"(?<![^-._ 0-9])(train(ing)?|val(id(ation)?)?|dev|test(ing)?|eval(uation)?)(?![^-._ 0-9])"
)


def write_class_folders(items: pd.DataFrame, folder: Path, column: str = "label") -> list[str]:
    """Write PART/CLASS/FILE and a manifest, and return notes for the user.

    The classes are the values of `column`.
    """
    labels = in_natural_order(items[column])
    folders = dict(zip(labels, map(_as_no_split, file_names(labels)), strict=True))
    parts = items["split"].fillna("")
    # Every part has every class's folder, or a loader would number the classes differently.
    for part in parts.unique():
        for name in folders.values():
            (folder / part / name).mkdir(parents=True)
    (folder / "classes.txt").write_text(
        "".join(f"{name}\n" for name in sorted(folders.values())), encoding="utf-8"
    )

    stems = file_names(PurePosixPath(name).stem for name in items["name"])
    if not (parts == TRAIN).any():
        stems = list(map(_as_no_split, stems))
    targets = [
        folder / part / folders[label] / stem
        for part, label, stem in zip(parts, items[column], stems, strict=True)
    ]
    jobs = list(zip(images_of(items), targets, strict=True))
    files = tracked_map(lambda job: write_plain_image(*job), jobs, "Writing photos")
    manifest = {
        "path": [file.path.relative_to(folder).as_posix() for file in files],
        "checksum": [file.checksum for file in files],
        "source": items["source"],
        "label": items[column],
        **({"major": items["major"]} if column == "label" else {"subclass": items["label"]}),
        "group": items["split_group"],
        "part": items["split"],
        "name_in_source": items["name"],
        "checksum_in_source": items["content_hash"],
    }
    (folder / MANIFEST).write_text(csv_text(pd.DataFrame(manifest)), "utf-8", newline="")

    sizes = pd.crosstab(items[column], parts)
    return [
        f"{part} has no {listing(sizes.index[sizes[part] == 0])}. The empty folders keep the class "
        "numbers the same: give ImageFolder allow_empty=True, or timm classes.txt as its class map."
        for part in sizes
        if (sizes[part] == 0).any()
    ]


def _as_no_split(name: str) -> str:
    """Hugging Face would put all of train/test tubes in its test split, but not Test tubes."""
    return _SPLIT_WORD.sub(lambda word: word[0].capitalize(), name)
