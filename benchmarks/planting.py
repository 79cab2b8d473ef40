"""Planting known faults in real photos: edited copies, wrong labels and off-topic images."""

import io
import string
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import skimage.data
from matplotlib.figure import Figure
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps

from wastebench.datasets.images import decode
from wastebench.demo.drawing import SHAPES

Edit = Callable[[Image.Image, Random], Image.Image]
_OTHER_PHOTOS = (
    *("astronaut.png", "chelsea.png", "rocket.jpg", "camera.png", "moon.png", "grass.png"),
    *("motorcycle_left.png", "hubble_deep_field.jpg", "retina.jpg", "ihc.png", "brick.png"),
)


@dataclass
class Planted:
    copies: dict[str, tuple[str, str]] = field(default_factory=dict)
    """Each copy's file name, with its original's and the edit."""
    wrong_labels: set[str] = field(default_factory=set)
    off_topic: dict[str, str] = field(default_factory=dict)


def plant(photos: list[Path], folder: Path, seed: int) -> Planted:
    """Write `photos` to class folders, with faults in the proportions 200:100:60 to 1,480."""
    rng, planted = Random(seed), Planted()
    photos = rng.sample(photos, len(photos))
    classes = sorted({photo.parent.name for photo in photos})
    copies, wrong, off_topic = (round(len(photos) * share / 1480) for share in (200, 100, 60))
    for label in classes:
        (folder / label).mkdir(parents=True)
    for number, photo in enumerate(photos):
        name, label = f"{number}.jpg", photo.parent.name
        if number < copies:
            kind = list(EDITS)[number % len(EDITS)]
            edited = EDITS[kind](decode(photo.read_bytes(), side=None).image, rng)
            edited.convert("RGB").save(folder / label / f"copy{name}", quality=rng.randint(75, 92))
            planted.copies[f"copy{name}"] = name, kind
        elif number < copies + wrong:
            label = rng.choice([other for other in classes if other != label])
            planted.wrong_labels.add(name)
        (folder / label / name).write_bytes(photo.read_bytes())
    for number in range(off_topic):
        kind = list(OFF_TOPIC)[number % len(OFF_TOPIC)]
        OFF_TOPIC[kind](rng).convert("RGB").save(folder / rng.choice(classes) / f"off{number}.jpg")
        planted.off_topic[f"off{number}.jpg"] = kind
    return planted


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


def _drawing(rng: Random) -> Image.Image:
    thing = Image.new("RGBA", (400, 400))
    rng.choice(list(SHAPES.values()))(ImageDraw.Draw(thing), rng)
    return Image.alpha_composite(
        Image.new("RGBA", thing.size, rng.choice(["white", _colour(rng)])), thing
    )


def _other_photo(rng: Random) -> Image.Image:
    photo = Image.open(Path(skimage.data.__file__).with_name(rng.choice(_OTHER_PHOTOS)))
    return _cropped(photo.convert("RGB"), rng)


OFF_TOPIC: dict[str, Callable[[Random], Image.Image]] = {
    "chart": _chart,
    "text": _text,
    "logo": _logo,
    "screenshot": _screenshot,
    "drawing": _drawing,
    "photo": _other_photo,
}
