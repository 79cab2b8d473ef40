import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from helpers import drawing, write
from wastebench import WastebenchError
from wastebench.datasets.augmentation.pipeline import Augmenter, albumentations, shuffle_patches
from wastebench.datasets.augmentation.presets import PRESETS, resolve
from wastebench.datasets.progress import in_threads

A = albumentations
PIXELS = np.asarray(drawing("glass", 0).resize((96, 96)))


@pytest.mark.parametrize("preset", [*(name for name in PRESETS if PRESETS[name]), "patches:32"])
def test_a_draw_gives_one_picture_in_any_thread_and_order(preset):
    augment, draws = Augmenter(resolve(preset)), [(0, 1, number) for number in range(40)]
    first = [augment(PIXELS, draw) for draw in draws]
    again = list(in_threads(lambda draw: augment(PIXELS, draw), draws[::-1]))[::-1]
    assert np.array_equal(first, again)
    assert len({picture.tobytes() for picture in first}) > 25


def test_steps_toss_their_own_coins():
    flips = json.dumps(PRESETS["default"][:2])
    assert len({Augmenter(flips)(PIXELS, (n,)).tobytes() for n in range(30)}) == 4


@given(st.integers(8, 40), st.integers(8, 40), st.integers(1, 12))
def test_patches_move_whole_at_any_size(height, width, size):
    y, x = np.mgrid[:height, :width]
    pixels = np.dstack([y, x, x]).astype(np.uint8)
    shuffled = shuffle_patches(pixels, size, np.random.default_rng(0))

    def patches(image):
        corners = [(a, b) for a in range(0, height, size) for b in range(0, width, size)]
        return [image[a : a + size, b : b + size].tobytes() for a, b in corners]

    assert sorted(patches(shuffled)) == sorted(patches(pixels))
    assert patches(shuffled) != patches(pixels) or (height // size) * (width // size) < 6


def test_a_patch_size_is_in_pixels_at_224():
    ramp = np.dstack([*np.mgrid[:112, :112], np.zeros((112, 112))]).astype(np.uint8)
    shuffled = Augmenter("patches:32")(ramp, (0,))
    assert set(shuffled[::16, ::16, :2].ravel()) == set(range(0, 112, 16))


@pytest.mark.parametrize("format", ["json", "yaml"])
def test_a_saved_pipeline_loses_only_what_the_model_does_itself(tmp_path, format):
    steps = [A.Resize(200, 200), A.InvertImg(p=1), A.Normalize(), A.ToTensorV2()]
    A.save(A.Compose(steps), tmp_path / "mine", format)
    write(
        tmp_path / "windows", (tmp_path / "mine").read_text().replace("\n", "\r\n").encode("utf-16")
    )
    resolved = resolve(str(tmp_path / "mine"))
    assert resolve(str(tmp_path / "windows")) == resolved
    assert np.abs(Augmenter(resolved)(PIXELS, (0,)) - (255.0 - PIXELS)).mean() < 3


def pipeline(kind, **options):
    step = {"__class_fullname__": kind, "p": 1, **options}
    return json.dumps({"transform": {"__class_fullname__": "Compose", "transforms": [step]}})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not valid JSON"),
        ("just words", "not a pipeline"),
        ("transform: !!python/object/apply:os.getcwd []", "not valid JSON or YAML"),
        (pipeline("Sparkle"), "no step 'Sparkle'"),
        (pipeline("GaussNoise", var_limit=[1, 2]), "var_limit"),
        (pipeline("Rotate", limit="far"), "refuses the step Rotate"),
        (pipeline("RandomCrop", height=500, width=500), "fails on images of 96 px"),
        (pipeline("ToGray", num_output_channels=1), "8-bit RGB"),
    ],
)
def test_a_faulty_file_names_its_fault(tmp_path, content, message):
    with pytest.raises(WastebenchError, match=message):
        Augmenter(resolve(str(write(tmp_path / "steps.json", content))))(PIXELS, (0,))


def test_the_preview_shows_draws_and_replaces_only_itself(api, job, tmp_path):
    for _ in range(2):
        made = api.preview(job.dataset, augment="patches:32", out=tmp_path / "sheet.png")
    sheet = np.asarray(Image.open(made.path))
    original, drawn = sheet[34:258, 6:230], sheet[34:258, 254:478]
    assert not np.array_equal(original, drawn)
    assert np.array_equal(np.sort(original, axis=None), np.sort(drawn, axis=None))
    with pytest.raises(WastebenchError, match="would be replaced"):
        api.preview(job.dataset, out=write(tmp_path / "mine.png", "precious"))
    with pytest.raises(WastebenchError, match="choose from none, default"):
        api.preview(job.dataset, augment="patches:0")
