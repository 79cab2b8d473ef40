"""What a YOLO set's data.yaml and lists of images say: its class names and its parts."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from wastebench.datasets.splits.plan import HELD_OUT_RANK, TRAIN
from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.text import UnreadableText
from wastebench.ingest.files import File
from wastebench.ingest.listing import Listing
from wastebench.ingest.source_files import SourceFiles
from wastebench.ingest.split_names import split_in_folders, split_in_words, split_named

_YAML = (".yaml", ".yml")


@dataclass(frozen=True)
class Config:
    file: File | None = None
    names: dict[str, str] = field(default_factory=dict)
    has_keypoints: bool = False
    places: list[tuple[str, str]] = field(default_factory=list)
    """Each folder or list that it names, with its part."""


def label_files(source: SourceFiles) -> list[File]:
    """The text files that may hold a photo's boxes."""
    is_whole_set = source.only is None or source.annotations(*_YAML)
    return source.ending_in(".txt") if is_whole_set else []


def read_configs(source: SourceFiles, listing: Listing) -> list[Config]:
    """The YAML files that name classes, the deepest first."""
    import yaml

    configs = []
    files = source.annotations(*_YAML)
    for file in sorted(files, key=lambda it: (-len(it.name.parts), fold(it.name.stem) != "data")):
        try:
            # This loader keeps every value as text, so a class named "no" or "010" stays itself.
            content = yaml.load(source.text(file), yaml.BaseLoader)
        except yaml.YAMLError as error:
            if "names" not in source.text(file):
                continue
            reason = f"it is not valid YAML ({' '.join(str(error).split())})"
            raise UnreadableText(file.path, reason) from error
        names = content.get("names") if isinstance(content, dict) else None
        if isinstance(names, list | dict):
            numbered = names.items() if isinstance(names, dict) else enumerate(names)
            places = [
                (place, part)
                for key, stated in content.items()
                if (part := split_named(key))
                for place in (stated if isinstance(stated, list) else [stated])
                if isinstance(place, str)
            ]
            by_number = {str(number): name for number, name in numbered if isinstance(name, str)}
            configs.append(Config(file, by_number, "kpt_shape" in content, places))
            listing.used.add(file)
    return configs


def config_of(file: File, configs: list[Config]) -> Config:
    """The nearest configuration above a label file, since a source may hold several sets."""
    if len(configs) < 2:
        return configs[0] if configs else Config()
    return next(
        (it for it in configs if it.file and it.file.name.parent in file.name.parents), configs[-1]
    )


def read_parts(
    images: set[File], configs: list[Config], source: SourceFiles, listing: Listing
) -> dict[File, str | None]:
    """The part of each image: by a list that names it, by data.yaml, or by its folders."""
    places = [(_steps(place), part) for config in configs for place, part in config.places]
    folders = {image.name.parent for image in images}
    stated: dict[PurePosixPath, set[str]] = {}
    for steps, part in places:
        for folder in _folders_meant(steps, folders):
            stated.setdefault(folder, set()).add(part)
    parts: dict[File, str | None] = {}
    for image in images:
        named, own = stated.get(image.name.parent, set()), split_in_folders(image)
        # Sets without a test folder often name one folder for two parts.
        parts[image] = min(named) if len(named) == 1 and own in (None, TRAIN) else own

    lists = {steps[-1]: part for steps, part in reversed(places) if steps}
    found = [
        (of, file)
        for file in source.ending_in(".txt")
        if not source.images.with_stem(file.name.stem)
        if (of := split_in_words(file.name.stem) or lists.get(fold(file.name.name)))
    ]
    for part, file in sorted(found, key=lambda pair: HELD_OUT_RANK[pair[0]]):
        with listing.reading(file):
            lines = filter(str.strip, source.text(file).splitlines())
            if named_images := {source.images.named(line, file) for line in lines} & images:
                parts |= dict.fromkeys(filter(None, named_images), part)
                listing.used.add(file)
    return parts


def _steps(place: str) -> list[str]:
    return [step for step in fold(place).replace("\\", "/").split("/") if step.strip(".")]


def _folders_meant(steps: list[str], folders: set[PurePosixPath]) -> list[PurePosixPath]:
    """A path may be another machine's, so the longest end of it that is here counts."""
    for start in range(len(steps)):
        ending = "/" + "/".join(steps[start:]) + "/"
        if found := [folder for folder in folders if ending in f"/{fold(str(folder))}/"]:
            # A bare "images" fits every part's folder.
            return found if not start or len(found) < len(folders) else []
    return []
