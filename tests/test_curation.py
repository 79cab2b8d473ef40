import io
from random import Random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageOps

from helpers import MATERIALS, drawing, encoded, write
from wastebench.datasets.curation.alignment import Picture
from wastebench.datasets.curation.audit import find_groups
from wastebench.datasets.curation.comparison import Verdict
from wastebench.datasets.curation.copies import judge
from wastebench.datasets.curation.neighbours import find_neighbours
from wastebench.datasets.curation.shots import are_chained, group_shots
from wastebench.datasets.groups import pairs_sharing
from wastebench.datasets.pixels import WORKING_SIDE, Pixels
from wastebench.demo.drawing import SHAPES
from wastebench.models.embedding import Embedder

EDITS = {
    "recompressed": lambda image: Image.open(io.BytesIO(encoded(image, quality=35))),
    "shrunk": lambda image: image.reduce(2),
    "cropped": lambda image: image.crop((30, 12, 360, 260)),
    "mirrored": ImageOps.mirror,
    "turned": lambda image: image.rotate(90, expand=True),
    "tilted": lambda image: image.rotate(6, Image.Resampling.BICUBIC),
    "letterboxed": lambda image: ImageOps.pad(image, (400, 400)),
    "darkened": lambda image: ImageEnhance.Brightness(image).enhance(0.75),
    "watermarked": lambda image: watermarked(image),
    "grey": lambda image: image.convert("L"),
}


def picture(image):
    saved = Image.open(io.BytesIO(encoded(image.convert("RGB"), quality=90)))
    return Picture(np.asarray(saved.resize((WORKING_SIDE, WORKING_SIDE))))


def are_copies(first, second):
    return judge(first, second) in (Verdict.COPY, Verdict.FIRST_MARKED, Verdict.SECOND_MARKED)


def watermarked(image):
    marked = image.copy()
    ImageDraw.Draw(marked).text((90, 130), "stock-photos.example", "white", font_size=22)
    return marked


def on_conveyor(seed):
    """A small object near the middle of one unchanging, detailed belt."""
    belt = Image.frombytes("L", (48, 36), Random(0).randbytes(48 * 36)).resize((384, 288))
    frame = ImageEnhance.Contrast(belt).enhance(0.4).convert("RGB")
    thing = Image.new("RGBA", (400, 400))
    SHAPES[list(SHAPES)[seed % 5]](ImageDraw.Draw(thing), Random(seed))
    thing = thing.rotate(37 * seed).resize((70, 70))
    frame.paste(thing, (150, 110), thing)
    return frame


@pytest.mark.parametrize("edit", EDITS)
def test_edited_copies_are_confirmed(edit):
    photos = [drawing(material, seed) for material in SHAPES for seed in (1, 2)]
    assert sum(are_copies(picture(photo), picture(EDITS[edit](photo))) for photo in photos) >= 9


def test_similar_bottles_are_not_copies():
    bottles = [picture(drawing("glass", seed)) for seed in range(12)]
    assert not any(are_copies(a, b) for at, a in enumerate(bottles) for b in bottles[:at])


def test_blank_pictures_of_different_colours_are_not_copies():
    assert not are_copies(*(picture(Image.new("RGB", (99, 99), c)) for c in ("white", "green")))


def test_objects_on_one_conveyor_are_neither_copies_nor_one_group(tmp_path):
    frames = [write(tmp_path / f"{seed}.jpg", encoded(on_conveyor(seed))) for seed in range(50)]
    images = [Pixels().admit(path) for path in frames]
    groups = find_groups(images, Embedder.identity(Embedder().embed(images)), np.arange(50) % 5)
    assert groups["copy_group"].isna().all()
    assert groups["shot_group"].value_counts().max() <= 12


def test_neighbours_are_the_exact_nearest():
    vectors = np.random.default_rng(0).normal(size=(3500, 8))
    graph = find_neighbours(vectors, np.zeros(3500))
    similarity = graph.vectors @ graph.vectors.T - 9 * np.eye(3500, dtype=np.float32)
    nearest = {tuple(sorted(pair)) for pair in enumerate(similarity.argmax(axis=1).tolist())}
    assert set(map(tuple, graph.pairs[graph.rank == 0].tolist())) == nearest


def test_repeated_shots_and_long_bursts_are_grouped():
    rng = np.random.default_rng(0)
    objects = np.repeat(np.arange(201), [80, *rng.integers(1, 5, 200)])
    shots = rng.normal(size=(201, 384))[objects] + 0.25 * rng.normal(size=(len(objects), 384))
    graph = find_neighbours(shots, np.zeros(len(shots)))
    groups = group_shots(graph, graph)
    assert len(set(groups)) == len(set(zip(groups, objects, strict=True))) == 201


def test_a_dense_cloud_of_lookalikes_is_not_chained():
    rng = np.random.default_rng(0)
    lookalikes = rng.normal(size=64) + 0.45 * rng.normal(size=(200, 64))
    graph = find_neighbours(np.vstack([lookalikes, rng.normal(size=(600, 64))]), np.zeros(800))
    assert len(np.unique(graph.pairs[graph.distance < 0.2])) > 150
    assert np.bincount(group_shots(graph, graph)).max() <= 30


def test_lookalikes_do_not_chain_the_photos_that_a_split_keeps_whole():
    rng = np.random.default_rng(0)
    crops = np.repeat(rng.normal(size=(200, 64)), 2, axis=0) + 0.8 * rng.normal(size=(400, 64))
    crops[1] = crops[0] + 0.05 * rng.normal(size=64)  # This pair is plainly one object.
    graph, photos = find_neighbours(crops, np.zeros(400)), pairs_sharing(rng.permutation(400) // 4)

    soft = np.ones(400, bool)
    free = group_shots(graph, graph, is_soft=soft)
    bounded = group_shots(graph, graph, is_soft=soft, kept_together=photos)
    assert are_chained(free, photos) and not are_chained(bounded, photos)
    assert bounded[0] == bounded[1]
    # Two days that one object joins are no chain, so that link stays.
    assert not are_chained(free, pairs_sharing(np.arange(400) % 2))


def admitted(folder, images):
    return [
        Pixels().admit(write(folder / f"{at}.jpg", encoded(image, quality=90)))
        for at, image in enumerate(images)
    ]


def test_a_drifting_clip_is_one_group_though_its_ends_differ():
    rng = np.random.default_rng(0)
    clip = rng.normal(size=64) + np.cumsum(0.25 * rng.normal(size=(60, 64)), axis=0)
    clip /= np.linalg.norm(clip, axis=1, keepdims=True)
    assert clip[0] @ clip[-1] < 0.7
    graph = find_neighbours(np.vstack([clip, rng.normal(size=(300, 64))]), np.zeros(360))
    groups = group_shots(graph, graph)
    assert len(set(groups[:60])) == 1 and len(set(groups)) > 250


def test_frames_of_one_object_warped_and_turned_are_one_group(tmp_path):
    def frame(at):
        turned = drawing("metal", 99).rotate(1.5 * at, Image.Resampling.BICUBIC, fillcolor="grey")
        corners = (at, at / 2, 0, 288, 384 - at, 288 - at, 384, 0)
        return turned.transform(turned.size, Image.Transform.QUAD, corners)

    others = [drawing(material, seed) for seed in range(10) for material in MATERIALS]
    images = admitted(tmp_path, [*map(frame, range(60)), *others])
    classes = np.r_[np.ones(60), np.arange(30) % 3]
    groups = find_groups(images, Embedder.identity(Embedder().embed(images)), classes)["shot_group"]
    assert groups[:60].nunique() == 1 and groups[60:].nunique() >= 10


def test_crops_of_one_photo_go_together_and_a_twin_of_another_colour_does_not(tmp_path):
    """As with brooms: the network finds two whole ones closer than one and its handle."""
    rng = np.random.default_rng(0)

    def thing(colours):
        return Image.fromarray(rng.choice(colours, (8, 8)).astype(np.uint8)).resize((96, 96), 0)

    own, *rest = rng.integers(0, 255, (62, 4, 3))
    images = admitted(tmp_path, map(thing, [own, own, own, *rest]))
    embeddings = rng.normal(size=(64, 64))
    embeddings[1:4] = embeddings[0] + [[0.9], [0.9], [0.5]] * embeddings[1:4]
    groups = find_groups(images, embeddings, np.zeros(64))["shot_group"]
    assert groups[0] == groups[1] == groups[2] != groups[3]


def test_boxes_that_only_look_alike_do_not_join_their_photos(tmp_path):
    rng = np.random.default_rng(0)

    def speckled(colour):
        noise = colour + rng.normal(0, 12, (48, 48, 3))
        return Image.fromarray(noise.clip(0, 255).astype(np.uint8))

    colours = rng.integers(40, 215, (40, 3))
    boxes = admitted(tmp_path / "boxes", map(speckled, colours[[0, 0, 0, *range(3, 40)]]))
    street, lawn = (120, 120, 125), (60, 150, 50)
    photos = admitted(tmp_path / "photos", map(speckled, [street, street, lawn, *colours[3:]]))
    embeddings = rng.normal(size=(40, 64))
    embeddings[:3] = embeddings[0] + 0.2 * rng.normal(size=(3, 64))
    groups = find_groups(boxes, embeddings, np.zeros(40), photos)["shot_group"]
    assert groups[0] == groups[1] != groups[2]
    assert find_groups(boxes, embeddings, np.zeros(40))["shot_group"][:3].nunique() == 1


def test_the_watermarked_one_of_two_copies_is_known():
    for seed, material in enumerate(SHAPES):
        clean, marked = (
            picture(edit(drawing(material, seed))) for edit in (Image.Image.copy, watermarked)
        )
        assert judge(clean, marked) in (Verdict.SECOND_MARKED, Verdict.COPY)
        assert judge(marked, clean) in (Verdict.FIRST_MARKED, Verdict.COPY)
    assert judge(marked, clean) is Verdict.FIRST_MARKED
