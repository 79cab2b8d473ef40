"""Class folders, as torchvision's ImageFolder and timm read them."""

from pathlib import Path, PurePosixPath

import pandas as pd

from wastebench.datasets.errors import listing
from wastebench.datasets.exporting.files import file_names, write_plain_image
from wastebench.datasets.items import images_of
from wastebench.datasets.progress import tracked_map
from wastebench.datasets.taxonomy.names import in_natural_order


def write_class_folders(items: pd.DataFrame, folder: Path) -> list[str]:
    """Write PART/CLASS/FILE for `items`, and return notes for the user."""
    labels = in_natural_order(items["label"])
    folders = dict(zip(labels, file_names(labels), strict=True))
    parts = items["split"].fillna("")
    # Every part has every class's folder, or a loader would number the classes differently.
    for part in parts.unique():
        for name in folders.values():
            (folder / part / name).mkdir(parents=True)
    (folder / "classes.txt").write_text(
        "".join(f"{name}\n" for name in sorted(folders.values())), encoding="utf-8"
    )

    stems = file_names(PurePosixPath(name).stem for name in items["name"])
    targets = [
        folder / part / folders[label] / stem
        for part, label, stem in zip(parts, items["label"], stems, strict=True)
    ]
    jobs = list(zip(images_of(items), targets, strict=True))
    tracked_map(
        lambda job: write_plain_image(job[0], job[1], ("JPEG", "PNG")), jobs, "Writing photos"
    )
    sizes = pd.crosstab(items["label"], parts)
    return [
        f"{part} has no {listing(sizes.index[sizes[part] == 0])}. The empty folders keep the class "
        "numbers the same: give ImageFolder allow_empty=True, or timm classes.txt as its class map."
        for part in sizes
        if (sizes[part] == 0).any()
    ]
