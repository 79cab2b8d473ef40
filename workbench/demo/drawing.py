"""Drawing bottles, cans, boxes and paper."""

import colorsys
from collections.abc import Callable
from itertools import pairwise
from random import Random

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

Colour = tuple[int, int, int]
_SIDE = 400
_SCENE = (384, 288)
_MIDDLE = _SIDE // 2


def draw_photo(material: str, rng: Random) -> Image.Image:
    """One object of `material`, lying at some angle on a table."""
    thing = Image.new("RGBA", (_SIDE, _SIDE))
    SHAPES[material](ImageDraw.Draw(thing), rng)
    side = rng.randint(230, 330)
    thing = thing.rotate(rng.uniform(-70, 70), Image.Resampling.BILINEAR).resize((side, side))
    left, top = ((length - side) // 2 + rng.randint(-30, 30) for length in _SCENE)

    scene = _table(rng)
    shadow = thing.getchannel("A").filter(ImageFilter.BoxBlur(5)).point(lambda alpha: alpha // 3)
    scene.paste("black", (left + rng.randint(2, 9), top + rng.randint(3, 9)), shadow)
    scene.paste(thing, (left, top), thing)
    return scene


def _table(rng: Random) -> Image.Image:
    noise = np.random.default_rng(rng.getrandbits(32))
    light = Image.fromarray(noise.normal(0, 12, (3, 4)).astype(np.float32)).resize(_SCENE)
    shade = np.asarray(light) + noise.normal(0, 2, _SCENE[::-1])
    base = _colour(rng.random(), rng.uniform(0.02, 0.3), rng.uniform(0.55, 0.9))
    table = Image.fromarray((shade[..., None] + base).clip(0, 255).astype(np.uint8))
    pen = ImageDraw.Draw(table)
    for _ in range(rng.randint(0, 25)):
        crumb = (rng.randrange(_SCENE[0]), rng.randrange(_SCENE[1]))
        pen.circle(crumb, rng.uniform(1, 3), _shaded(base, rng.uniform(0.5, 0.9)))
    return table


def _colour(hue: float, saturation: float, value: float) -> Colour:
    red, green, blue = colorsys.hsv_to_rgb(hue, saturation, value)
    return int(255 * red), int(255 * green), int(255 * blue)


def _shaded(colour: Colour, light: float) -> Colour:
    red, green, blue = (min(255, int(channel * light)) for channel in colour)
    return red, green, blue


def _turned(
    pen: ImageDraw.ImageDraw, profile: list[tuple[float, float]], colour: Colour, alpha: int = 255
) -> None:
    """A round body with a highlight, from its (height, radius) outline."""
    heights, radii = zip(*profile, strict=True)
    steps = np.linspace(-1, 1, 25)
    for near, far in pairwise(steps):
        light = 0.6 + 0.45 * np.sqrt(1 - near**2) + 0.6 * np.exp(-(((near + 0.4) / 0.12) ** 2))
        edges = [
            [(_MIDDLE + across * radius, y) for y, radius in zip(heights, radii, strict=True)]
            for across in (near, far)
        ]
        pen.polygon(edges[0] + edges[1][::-1], (*_shaded(colour, light), alpha))


def _band(pen: ImageDraw.ImageDraw, rng: Random, top: int, bottom: int, radius: int) -> None:
    """A printed label around a bottle or can."""
    _turned(
        pen, [(top, radius), (bottom, radius)], _colour(rng.random(), rng.uniform(0.3, 0.9), 0.85)
    )
    word = rng.choice(["COLA", "FIZZ", "PURE", "ALE", "SODA", "TEA", "LIME", "No.5", "AQUA"])
    centre = (_MIDDLE, (top + bottom) / 2)
    if rng.random() < 0.5:
        pen.circle(centre, min(radius, (bottom - top) / 2) * 0.8, _colour(rng.random(), 0.7, 0.5))
    pen.text(centre, word, "white", anchor="mm", font_size=radius * 0.6)


def _glass_bottle(pen: ImageDraw.ImageDraw, rng: Random) -> None:
    radius, neck, shoulder = rng.randint(36, 56), rng.randint(13, 18), rng.randint(95, 160)
    colour = _colour(
        rng.choice([0.07, 0.3, 0.35, 0.55]), rng.uniform(0.3, 0.95), rng.uniform(0.3, 0.65)
    )
    curve = [
        (shoulder + 60 * t, neck + (radius - neck) * (3 - 2 * t) * t * t)
        for t in np.linspace(0, 1, 9)
    ]
    lip = [(30, neck + 2), (42, neck + 2), (43, neck - 1)]
    _turned(pen, [*lip, *curve, (360, radius), (368, radius - 8)], colour, 235)
    if rng.random() < 0.7:
        top = shoulder + rng.randint(75, 100)
        _band(pen, rng, top, top + rng.randint(50, 85), radius)


def _plastic_bottle(pen: ImageDraw.ImageDraw, rng: Random) -> None:
    radius, neck, shoulder = rng.randint(42, 62), rng.randint(15, 20), rng.randint(70, 100)
    colour = _colour(rng.choice([0.33, 0.55, 0.58]), rng.uniform(0.05, 0.6), rng.uniform(0.6, 0.9))
    ribs = rng.choice([0, 3, 5])
    body = [(y, radius - ribs * (y // 12 % 2)) for y in range(shoulder + 55, 365, 12)]
    _turned(pen, [(45, neck), (shoulder, neck), (shoulder + 30, radius - 10), *body], colour, 170)
    if rng.random() < 0.75:
        _turned(pen, [(35, neck + 4), (62, neck + 4)], _colour(rng.random(), 0.85, 0.85))
    if rng.random() < 0.7:
        top = shoulder + rng.randint(70, 120)
        _band(pen, rng, top, top + rng.randint(45, 75), radius)


def _can(pen: ImageDraw.ImageDraw, rng: Random) -> None:
    radius, half = rng.randint(55, 85), rng.randint(75, 125)
    top, bottom, steel = _MIDDLE - half, _MIDDLE + half, (175, 178, 184)
    left, right = _MIDDLE - radius, _MIDDLE + radius
    pen.ellipse((left, bottom - 16, right, bottom + 16), _shaded(steel, 0.75))
    _turned(pen, [(top, radius), (bottom, radius)], steel)
    if rng.random() < 0.7:
        _band(pen, rng, top + 24, bottom - 10, radius)
    else:
        for y in range(top + 36, bottom - 14, rng.randint(12, 20)):
            pen.line((left, y, right, y), _shaded(steel, 0.6), 3)
    pen.ellipse((left, top - 22, right, top + 22), _shaded(steel, 1.2), _shaded(steel, 0.6), 5)
    pen.ellipse((_MIDDLE - 18, top - 8, _MIDDLE + 18, top + 8), (50, 50, 55), steel, 3)


def _box(pen: ImageDraw.ImageDraw, rng: Random) -> None:
    brown = _colour(rng.uniform(0.07, 0.1), rng.uniform(0.3, 0.6), rng.uniform(0.6, 0.85))
    width, height, depth = rng.randint(130, 220), rng.randint(90, 180), rng.randint(12, 75)
    left, top = _MIDDLE - (width + depth) // 2, _MIDDLE - (height - depth) // 2
    right, bottom, edge = left + width, top + height, _shaded(brown, 0.6)

    def receding(*corners: tuple[float, float]) -> list[tuple[float, float]]:
        return [*corners, *((x + depth, y - depth) for x, y in reversed(corners))]

    pen.rectangle((left, top, right, bottom), brown, edge, 2)
    pen.polygon(receding((left, top), (right, top)), _shaded(brown, 1.15), edge, 2)
    pen.polygon(receding((right, top), (right, bottom)), _shaded(brown, 0.75), edge, 2)
    if rng.random() < 0.7:
        tape, middle = _shaded(brown, rng.choice([0.7, 1.3])), left + width / 2
        pen.polygon(receding((middle - 12, top), (middle + 12, top)), tape)
        pen.rectangle((middle - 12, top, middle + 12, top + rng.randint(20, 50)), tape)
    word = rng.choice(["FRAGILE", "THIS WAY UP", "24 PCS", "KEEP DRY", ""])
    pen.text((left + 12, bottom - 32), word, (60, 40, 30), font_size=18)


def _paper(pen: ImageDraw.ImageDraw, rng: Random) -> None:
    tint = _colour(
        rng.uniform(0.08, 0.6) ** 2, rng.choice([0.02, 0.05, 0.12, 0.35]), rng.uniform(0.8, 1)
    )
    across, down = rng.randint(85, 120), rng.randint(100, 150)
    left, top, right, bottom = _MIDDLE - across, _MIDDLE - down, _MIDDLE + across, _MIDDLE + down
    corners = [(left, top), (right, top), (right + 6, _MIDDLE), (right, bottom), (left, bottom)]
    pen.polygon([(x + rng.randint(-7, 7), y + rng.randint(-7, 7)) for x, y in corners], tint)
    heading = rng.choice(["DAILY NEWS", "Invoice", "Notes", "MENU", "Receipt", "SALE"])
    pen.text((left + 16, top + 14), heading, (30, 30, 40), font_size=rng.randint(18, 28))
    ink = _colour(0.6, rng.uniform(0, 0.6), rng.uniform(0.3, 0.6))
    for y in range(top + 56, bottom - rng.choice([16, 60, 140]), rng.randint(11, 20)):
        pen.line((left + 16, y, right - rng.randint(16, 60), y), ink, 3)
    if rng.random() < 0.4:
        picture = (_MIDDLE, top + 54, right - 14, top + 125)
        pen.rectangle(picture, _colour(rng.random(), 0.5, 0.7), tint, 5)


SHAPES: dict[str, Callable[[ImageDraw.ImageDraw, Random], None]] = {
    "cardboard": _box,
    "glass": _glass_bottle,
    "metal": _can,
    "paper": _paper,
    "plastic": _plastic_bottle,
}
