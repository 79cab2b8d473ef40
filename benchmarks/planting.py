"""Planting known faults in real photos: edited copies, wrong labels, strays and graphics."""

import io
import string
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps
from sklearn.cluster import KMeans

from wastebench.datasets.images import decode

Edit = Callable[[Image.Image, Random], Image.Image]
WRONG_SHARE = 0.07
# A share of the set, the strays' subjects, and whether they all go into one class.
STRAYS = {
    "1% scattered": (0.01, ["dog", "animal", "place"], False),
    "4% scattered": (0.04, ["dog", "animal", "place"], False),
    "10% scattered": (0.1, ["dog", "animal", "place"], False),
    "4% dogs, in one class": (0.04, ["dog"], True),
    "4% places, in one class": (0.04, ["place"], True),
    "10% animals, in one class": (0.1, ["dog", "animal"], True),
}


def with_strays(
    items: pd.DataFrame, strays: pd.DataFrame, share: float, herd: bool, rng: np.random.Generator
) -> pd.DataFrame:
    """The set is sampled down where there are too few strays to make up the share."""
    items = items.sample(min(len(items), int(len(strays) / share * (1 - share))), random_state=rng)
    strays = strays.sample(round(len(items) * share / (1 - share)), random_state=rng)
    labels = rng.choice(items["label"], None if herd else len(strays))
    return pd.concat([items.assign(planted=False), strays.assign(label=labels, planted=True)])


def wrong_labels(
    labels: np.ndarray, chances: np.ndarray, by_item: bool, rng: np.random.Generator
) -> np.ndarray:
    """Some items get the class that is most like their own class, or most like themselves.

    `chances` are the out-of-fold probabilities of a plain classifier on the true labels.
    """
    others = chances * (1 - np.eye(chances.shape[1])[labels])
    lookalike = others.argmax(axis=1) if by_item else _lookalikes(labels, others)[labels]
    return np.where(rng.random(len(labels)) < WRONG_SHARE, lookalike, labels)


def wrong_clusters(
    labels: np.ndarray, chances: np.ndarray, embeddings: np.ndarray, seed: int
) -> Iterator[np.ndarray]:
    """Labels in which one k-means cluster of a sizeable class has gone to a lookalike class."""
    lookalikes = _lookalikes(labels, chances * (1 - np.eye(chances.shape[1])[labels]))
    for label in np.flatnonzero(np.bincount(labels) >= 80):
        rows = np.flatnonzero(labels == label)
        kinds = KMeans(np.clip(len(rows) // 25, 4, 10), random_state=seed).fit_predict(
            embeddings[rows]
        )
        sizes = np.bincount(kinds)
        for kind in np.flatnonzero((sizes >= 10) & (sizes <= len(rows) / 3))[:2]:
            yield np.where(
                np.isin(np.arange(len(labels)), rows[kinds == kind]), lookalikes[label], labels
            )


def _lookalikes(labels: np.ndarray, others: np.ndarray) -> np.ndarray:
    return (np.eye(others.shape[1])[labels].T @ others).argmax(axis=1)


def with_copies(items: pd.DataFrame, folder: Path, seed: int) -> dict[str, tuple[str, str]]:
    """Write the items to class folders, with an edited copy of two in fifteen.

    Returns:
        Each copy's file name, with its original's and the edit.
    """
    rng, copies = Random(seed), {}
    for number, item in enumerate(items.itertuples()):
        content, place = Path(item.path).read_bytes(), folder / item.label
        place.mkdir(parents=True, exist_ok=True)
        # The names say nothing of which is the original.
        original, copy = (f"{rng.getrandbits(48):012x}.jpg" for _ in range(2))
        (place / original).write_bytes(content)
        if number < len(items) * 2 / 15:
            kind = list(EDITS)[number % len(EDITS)]
            edited = EDITS[kind](decode(content, side=None).image, rng)
            edited.convert("RGB").save(place / copy, quality=rng.randint(75, 92))
            copies[copy] = original, kind
    return copies


def _recompressed(image: Image.Image, rng: Random) -> Image.Image:
    content = io.BytesIO()
    image.convert("RGB").save(content, "JPEG", quality=rng.randint(20, 60))
    return Image.open(content)


def _shrunk(image: Image.Image, rng: Random) -> Image.Image:
    return ImageOps.scale(image, rng.uniform(0.35, 0.8))


def _cropped(image: Image.Image, rng: Random) -> Image.Image:
    width, height = (round(side * rng.uniform(0.7, 0.95)) for side in image.size)
    left, top = rng.randint(0, image.width - width), rng.randint(0, image.height - height)
    return image.crop((left, top, left + width, top + height))


def _watermarked(image: Image.Image, rng: Random) -> Image.Image:
    marked = image.convert("RGB")
    pen, size = ImageDraw.Draw(marked, "RGBA"), min(image.size) * rng.uniform(0.05, 0.1)
    x, y = image.width * rng.uniform(0.02, 0.5), image.height * rng.choice([0.03, 0.45, 0.86])
    words, font = f"www.{_words(rng, 1)}.com", ImageFont.load_default(size)
    if rng.random() < 0.3:
        y = image.height - 1.3 * size
        pen.rectangle((0, y - 2, image.width, image.height), (0, 0, 0, rng.choice([140, 255])))
    letters = Image.new("L", image.size)
    ImageDraw.Draw(letters).text((x, y), words, rng.randint(130, 255), font)
    marked.paste(rng.choice(["white", "white", "red", "grey"]), mask=letters)
    return marked


def _letterboxed(image: Image.Image, rng: Random) -> Image.Image:
    wider = rng.uniform(1.15, 1.45)
    size = rng.choice([(image.width * wider, image.height), (image.width, image.height * wider)])
    return ImageOps.pad(image, (int(size[0]), int(size[1])), color=rng.choice(["black", "white"]))


def _recoloured(image: Image.Image, rng: Random) -> Image.Image:
    for enhancer, reach in (
        (ImageEnhance.Brightness, 0.2),
        (ImageEnhance.Contrast, 0.25),
        (ImageEnhance.Color, 0.6),
    ):
        image = enhancer(image.convert("RGB")).enhance(1 + rng.uniform(-reach, reach))
    return image


def _combined(image: Image.Image, rng: Random) -> Image.Image:
    for kind in rng.sample(list(EDITS)[:-1], 2):
        image = EDITS[kind](image, rng)
    return image


EDITS: dict[str, Edit] = {
    "recompressed": _recompressed,
    "shrunk": _shrunk,
    "cropped": _cropped,
    "mirrored": lambda image, _: ImageOps.mirror(image),
    "watermarked": _watermarked,
    "letterboxed": _letterboxed,
    "recoloured": _recoloured,
    "turned": lambda image, rng: image.rotate(rng.choice([90, 180, 270]), expand=True),
    "tilted": lambda image, rng: image.rotate(
        rng.choice([-1, 1]) * rng.uniform(3, 12), Image.Resampling.BICUBIC
    ),
    "two edits": _combined,
}


def _words(rng: Random, count: int) -> str:
    return " ".join(
        "".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 9))) for _ in range(count)
    )


def _colour(rng: Random) -> tuple[int, ...]:
    return tuple(rng.randrange(256) for _ in range(3))


def _chart(rng: Random) -> Image.Image:
    figure = Figure((5, 4))
    axes, values = figure.subplots(), [rng.random() for _ in range(rng.randint(4, 12))]
    rng.choice([axes.plot, axes.pie, lambda v: axes.bar(range(len(v)), v)])(values)
    axes.set_title(_words(rng, 3))
    content = io.BytesIO()
    figure.savefig(content, format="png")
    return Image.open(content)


def _text(rng: Random) -> Image.Image:
    paper, ink = rng.choice([("white", "black"), (_colour(rng), "white")])
    image, size = Image.new("RGB", (500, 400), paper), rng.randint(14, 48)
    lines = "\n".join(_words(rng, 140 // size) for _ in range(320 // size))
    ImageDraw.Draw(image).multiline_text((20, 20), lines, ink, font_size=size)
    return image


def _logo(rng: Random) -> Image.Image:
    image = Image.new("RGB", (400, 400), rng.choice(["white", _colour(rng)]))
    pen = ImageDraw.Draw(image)
    for radius in (120, 75):
        pen.regular_polygon(
            (200, 160, radius), rng.choice([3, 5, 6, 40]), rng.randrange(90), _colour(rng)
        )
    pen.text((200, 340), _words(rng, 1).upper(), _colour(rng), anchor="mm", font_size=56)
    return image


def _screenshot(rng: Random) -> Image.Image:
    image = Image.new("RGB", (720, 450), rng.choice(["white", "#f0f0f0", "#202020"]))
    pen = ImageDraw.Draw(image)
    pen.rectangle((0, 0, 720, 36), _colour(rng))
    pen.rectangle((0, 36, rng.randint(0, 160), 450), "#d8dce0")
    for top in range(50, 420, rng.randint(30, 70)):
        pen.text((12, top), _words(rng, 1), "#555", font_size=14)
        pen.text((180, top), _words(rng, rng.randint(3, 8)), "#777", font_size=14)
        pen.rounded_rectangle((620, top, 700, top + 22), 5, _colour(rng))
    return image


GRAPHICS = (_chart, _text, _logo, _screenshot)
