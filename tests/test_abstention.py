"""`--abstain` promises only what held-out items support."""

import math
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from helpers import encoded, write
from wastebench import WastebenchError
from wastebench.evaluation.abstention import items_needed, promise


@pytest.mark.parametrize("count", [30, 200, 1000])
@pytest.mark.parametrize("aim", [0.8, 0.95])
def test_a_promise_is_kept_in_nine_draws_of_ten(count, aim):
    rng, made, broken = np.random.default_rng(count), 0, 0
    for _ in range(40):
        # An answer is right as often as its confidence says, so the true accuracy is known.
        confidence, unseen = rng.beta(3, 0.5, count), rng.beta(3, 0.5, 20_000)
        found = promise(aim, confidence, rng.random(count) < confidence, np.arange(count))
        if math.isfinite(found.threshold):
            made += 1
            broken += unseen[unseen >= found.threshold].mean() < aim
    assert broken <= 4
    assert (made == 0) if count < items_needed(aim) else (made > 0)


def test_shots_of_one_object_are_one_piece_of_evidence():
    sure, right = np.full(200, 0.9), np.ones(200, bool)
    assert promise(0.95, sure, right, np.arange(200)).threshold == 0.9
    assert promise(0.95, sure, right, np.arange(200) // 20).threshold == math.inf


def test_too_few_validation_items_give_guesses_and_say_what_is_lacking(api, job, drawn):
    answers = api.predict(job.dataset, drawn.folder / "paper", abstain="99.9%")
    assert all(one.label is None and one.guess for one in answers)
    assert "lacks the evidence" in answers[0].abstained
    assert "4,603 distinct objects" in answers[0].abstained
    with pytest.raises(WastebenchError, match="takes an accuracy"):
        api.predict(job.dataset, drawn.folder, abstain=99)


def test_an_unfamiliar_photo_is_never_answered(api, source, name, tmp_path):
    api.ingest(source, name=name)
    api.split(name, folds=2)
    api.train(name)
    known = shutil.copy(source / "glass/glass1.jpg", tmp_path)
    texture = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
    stranger = write(tmp_path / "odd.jpg", encoded(Image.fromarray(texture).resize((320, 240), 0)))
    shutil.rmtree(source)
    predictor = api.predictor(name, abstain=0.5)
    answers = replace(predictor, threshold=1e-9).predict(known, stranger)
    assert [(one.label, one.abstained) for one in answers] == [
        ("glass", None),
        (None, "unfamiliar"),
    ]
    (unsure,) = replace(predictor, threshold=1).predict(known)
    assert (unsure.label, unsure.major, unsure.guess) == (None, None, "glass")
