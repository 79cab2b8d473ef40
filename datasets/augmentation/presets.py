"""What `--augment` can name. Steps are in albumentations' own saved form."""

import json
import re
from pathlib import Path
from typing import Any

import cv2
import yaml

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.text import UnreadableText, read_text

Step = dict[str, Any]

NONE = "none"
PATCH_SCALE = 224
"""A patch's size is in pixels of an image with this side."""

KIND = "__class_fullname__"
_MAX_FILE_BYTES = 100_000
# Every model scales and normalises pixels in its own way.
_LEFT_TO_THE_MODEL = ("Normalize", "ToTensorV2", "ToFloat")


def _step(kind: str, p: float, **options: Any) -> Step:
    return {KIND: kind, "p": p, **options}


def _affine(p: float, *, shift: float = 0, turn: float = 0, shear: float = 0, **more: Any) -> Step:
    return _step(
        "Affine",
        p,
        translate_percent=[-shift, shift],
        rotate=[-turn, turn],
        shear=[-shear, shear],
        keep_ratio=True,
        border_mode=cv2.BORDER_REFLECT_101,
        **more,
    )


_FLIPS = [_step("HorizontalFlip", 0.5), _step("VerticalFlip", 0.5)]
PRESETS: dict[str, list[Step]] = {
    NONE: [],
    # Waste has no right way up, but its colour tells its material, so hue is left alone.
    "default": [
        *_FLIPS,
        _affine(0.8, shift=0.06, turn=15, scale=[0.9, 1.3]),
        _step("RandomBrightnessContrast", 0.5, brightness_limit=0.1, contrast_limit=0.15),
    ],
    "graph-fusion": [
        _step("ColorJitter", 0.8, brightness=0.2, contrast=0.2, saturation=0.2, hue=0.05),
        _step("ToGray", 0.1),
        _step("GaussianBlur", 0.2, sigma_limit=[0.3, 1.5]),
        _affine(0.8, turn=30),
        *_FLIPS,
    ],
    "pcanet-sdensenet": [],
    "ce-efficientnetv2": [
        _step("HorizontalFlip", 0.5),
        _step(
            "OneOf",
            0.75,
            transforms=[
                _affine(1, turn=90),
                _affine(1, shift=0.1),
                _affine(1, turn=90, scale=[0.8, 1.2]),
            ],
        ),
        _step(
            "OneOf",
            0.3,
            transforms=[
                _step("GaussNoise", 1, std_range=[0.02, 0.02]),
                _step("SaltAndPepper", 1, amount=[0.02, 0.02]),
            ],
        ),
    ],
    "patch-cnn": [*_FLIPS, _affine(1, turn=30, shear=10, scale=[0.8, 1.2])],
    # The paper's shift is 30 pixels of 299, and its shear of 0.05 is 2.86 degrees.
    "inception-v3": [*_FLIPS, _affine(1, shift=30 / 299, turn=3, shear=2.86, scale=[0.8, 1.2])],
}


def resolve(typed: str) -> str:
    """`typed` if it names presets, or else the steps of that file as JSON.

    A run keeps this text, so it does not depend on the file any more.
    """
    if typed.startswith("[") or _preset_steps(typed) is not None:
        return typed
    path = Path(typed).expanduser()
    if not path.is_file():
        raise WastebenchError(
            f"There is no augmentation or file '{typed}'; choose from {listing(PRESETS)} or "
            f"patches:SIZE (1 to {PATCH_SCALE // 2}), or give a file saved by albumentations."
        )
    return json.dumps(_file_steps(path), sort_keys=True)


def steps_of(resolved: str) -> list[Step]:
    steps = _preset_steps(resolved)
    return json.loads(resolved) if steps is None else steps


def describe(resolved: str) -> str:
    if _preset_steps(resolved) is not None:
        return resolved
    return f"own file ({listing(step[KIND] for step in steps_of(resolved))})"


def _preset_steps(typed: str) -> list[Step] | None:
    """The steps of names joined by "+", such as "default+patches:4@0.5"."""
    steps = []
    for name in typed.split("+"):
        patches = re.fullmatch(r"patches:([0-9]{1,3})(?:@(1|0?\.[0-9]+))?", name)
        if patches and 1 <= int(patches[1]) <= PATCH_SCALE // 2:
            steps.append(_step("PatchShuffle", float(patches[2] or 1), size=int(patches[1])))
        elif name in PRESETS:
            steps += PRESETS[name]
        else:
            return None
    return steps


class _Loader(yaml.SafeLoader):
    """albumentations can write tuples into YAML, which the safe loader does not know."""


_Loader.add_constructor("tag:yaml.org,2002:python/tuple", _Loader.construct_sequence)


def _file_steps(path: Path) -> list[Step]:
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise UnreadableText(path, f"it is larger than the limit of {_MAX_FILE_BYTES // 1000} kB")
    text = read_text(path)
    try:
        saved = json.loads(text) if text.lstrip()[:1] == "{" else yaml.load(text, _Loader)
        whole = saved["transform"]
        is_plain_list = whole[KIND].endswith("Compose") and whole.get("p", 1) == 1
        return _for_pixels(whole["transforms"] if is_plain_list else [whole])
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        cause = " ".join(str(error).split())
        raise UnreadableText(path, f"it is not valid JSON or YAML ({cause})") from error
    except (KeyError, TypeError, AttributeError) as error:
        raise UnreadableText(
            path, "it is not a pipeline that `albumentations.save` wrote"
        ) from error


def _for_pixels(steps: list[Step]) -> list[Step]:
    return [
        step | ({"transforms": _for_pixels(step["transforms"])} if "transforms" in step else {})
        for step in steps
        if step[KIND].rpartition(".")[2] not in _LEFT_TO_THE_MODEL
    ]
