"""Drawn posters, charts and pages, for the network to compare images with."""

from random import Random

from PIL import Image, ImageDraw

from wastebench.datasets.home import cache_folder, replacing
from wastebench.datasets.images import encode
from wastebench.datasets.pixels import ImageRef, Pixels


def example_graphics() -> list[ImageRef]:
    """There are no logos among them: to the network, a product on white looks much like one."""
    examples = []
    for seed in range(15):
        path, content = cache_folder("graphics-v2", f"{seed}.jpg"), encode(_graphic(seed))
        if not path.exists() or path.read_bytes() != content:
            with replacing(path) as draft:
                draft.write_bytes(content)
        examples.append(Pixels().admit(path))
    return examples


def _graphic(seed: int) -> Image.Image:
    rng = Random(seed)

    def colour() -> str:
        return f"hsl({rng.randrange(360)},{rng.randint(50, 90)}%,{rng.randint(30, 60)}%)"

    def write(x: int, y: int, count: int, size: int, ink: str = "black") -> None:
        words = rng.choices(
            ["Waste", "guide", "recycling", "2025", "total", "how to", "sort"], k=count
        )
        pen.text((x, y), " ".join(words), ink, font_size=size)

    image = Image.new("RGB", (480, 400), "white" if seed < 12 else "#e4e8ec")
    pen = ImageDraw.Draw(image)
    if seed % 3 == 0:  # A poster of columns.
        pen.rectangle((0, 0, 480, 60), colour())
        write(20, 12, 3, 32, "white")
        for left in range(15, 400, 115):
            pen.rounded_rectangle((left, 80, left + 100, 200), 12, colour())
            for top in range(215, 380, 20):
                write(left, top, 2, 12)
    elif seed % 3 == 1:  # A bar chart.
        pen.line((50, 50, 50, 350, 450, 350), "black", 2)
        write(120, 12, 4, 20)
        for left in range(70, 420, 55):
            pen.rectangle((left, rng.randint(70, 320), left + 38, 349), colour())
            write(left, 358, 1, 11)
    else:  # A web page.
        pen.rectangle((0, 0, 480, 28), colour())
        size = rng.randint(12, 26)
        for top in range(45, 370, size + 10):
            write(25, top, 130 // size, size, "#333333")
    return image
