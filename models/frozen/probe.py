"""A head on the embeddings of frozen networks. With its defaults, this is the default model."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml
from pydantic import Field, JsonValue, model_validator

from wastebench.datasets import growth
from wastebench.datasets.augmentation.presets import NONE
from wastebench.datasets.balancing import Rows
from wastebench.datasets.pixels import ImageRef, edited
from wastebench.models.contract import (
    Adapter,
    Augmentation,
    Examples,
    Settings,
    load_augmenter,
)
from wastebench.models.embedding import BACKBONE, Embedder, FrozenNetwork
from wastebench.models.frozen.head import LANDMARKS, KernelHead, Workings, fit_head
from wastebench.models.frozen.sklearn_head import SklearnHead, new_estimator
from wastebench.models.frozen.updating import keep_fit, update_fit
from wastebench.models.registry import register_model
from wastebench.models.siglip import ENGLISH, MULTILINGUAL, Siglip

if TYPE_CHECKING:
    from wastebench.models.graphs.builder import Value

KERNEL = "kernel"


class ProbeSettings(Settings):
    backbone: str = Field(BACKBONE, pattern=r"^[^@+]+(@[1-9]\d{1,3})?(\+[^@+]+(@[1-9]\d{1,3})?)*$")
    size: int | None = Field(None, ge=32, le=1024)
    head: str = KERNEL
    head_options: dict[str, JsonValue] = Field(default_factory=dict)
    landmarks: int = Field(LANDMARKS, ge=2, le=10_000)
    ridge: float | None = Field(None, ge=1e-3)
    gamma: float = Field(1, ge=0.01, le=100)
    augment: Augmentation = NONE
    views: int = Field(2, ge=1, le=50)

    @model_validator(mode="before")
    @classmethod
    def _gather_head_options(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Takes `head.C=10`, and from Python an estimator as the head."""
        plain = {key: value for key, value in given.items() if not key.startswith("head.")}
        options = dict(plain.get("head_options", {}))
        if hasattr(estimator := plain.get("head"), "get_params"):
            plain["head"] = type(estimator).__name__
            options |= estimator.get_params(deep=False)  # type: ignore[union-attr]
        for key in given.keys() - plain.keys():
            options[key.removeprefix("head.")] = _typed(given[key])
        if options and plain.get("head", KERNEL) == KERNEL:
            raise ValueError("head.* settings need a scikit-learn head, as in --set head=SVC")
        return plain | {"head_options": options}


def _typed(value: Any) -> Any:
    if not isinstance(value, str):
        return list(value) if isinstance(value, tuple) else value
    for read in (int, float, yaml.safe_load):
        try:
            return None if value == "None" else read(value)
        except (ValueError, yaml.YAMLError):
            continue
    return value


@register_model("probe")
@register_model("frozen:NAME")
class Probe(Adapter):
    """A calibrated kernel head on frozen DINOv2-S embeddings."""

    settings_type = ProbeSettings
    balances = True
    search_space = ("ridge=0.001..10 log", "gamma=0.1..10 log", "balance=none,weights")
    _head: KernelHead | SklearnHead
    _out_of_fold: np.ndarray | None = None

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.uses_validation = self.settings.head != KERNEL
        self._networks = [self._network(part) for part in self.settings.backbone.split("+")]
        self.side = self._networks[-1].side

    def check_ready(self) -> None:
        if self.settings.head != KERNEL:
            new_estimator(self.settings.head, self.settings.head_options, self.seed)
        if self.settings.augment != NONE:
            load_augmenter(self.settings.augment, self.side)

    def fit(self, train: Examples, validation: Examples) -> None:
        settings, count = self.settings, len(train)
        self.history.hardware = self._networks[0].runtime.describe()
        has_groups = len(np.unique(train.groups)) > 1
        may_update = has_groups and self._is_plain(train)
        if may_update and (updated := update_fit(self.earlier, train, self._embed)):
            self._head, self._out_of_fold = updated.head, updated.out_of_fold
            self.history.updated_with = updated.changed
            return
        views = settings.views if settings.augment != NONE else 0
        images = [*train.images, *(self._view(i, n) for n in range(views) for i in train.images)]
        blocks = [network.embed(images) for network in self._networks]
        embeddings = _side_by_side(blocks)
        once = self.balanced(train, lambda: embeddings[:count])
        rows = Rows.joined([once.shifted(view * count) for view in range(views + 1)])
        if settings.head != KERNEL:
            estimator = new_estimator(settings.head, settings.head_options, self.seed)
            self._head = SklearnHead.fit(
                estimator, embeddings, train.labels, rows, len(self.classes)
            )
            if len(validation):
                self._head.calibrate(self._embed(validation.images), validation.labels)
            return
        widths, workings = [block.shape[1] for block in blocks], list[Workings]()
        self._head, out_of_fold = fit_head(
            embeddings,
            train.labels,
            train.groups if has_groups else np.arange(count),
            class_count=len(self.classes),
            seed=self.seed,
            landmarks=settings.landmarks,
            ridge=settings.ridge,
            gamma=settings.gamma,
            rows=rows,
            on_site=train.on_site,
            note=workings.append if may_update and count >= growth.LEAST_ITEMS else None,
            # Each backbone has an equal say, however wide it is.
            emphasis=np.sqrt(max(widths) / np.repeat(widths, widths)),
        )
        self._out_of_fold = out_of_fold if has_groups else None
        if workings:
            keep_fit(self.earlier, train, self._head, out_of_fold, *workings)

    def predict_proba(self, images: Sequence[ImageRef]) -> np.ndarray:
        return self._head.probabilities(self._embed(images))

    def out_of_fold(self) -> np.ndarray | None:
        return self._out_of_fold

    def state(self) -> dict[str, np.ndarray]:
        return self._head.arrays()

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        # Runs of format 1 also name the runtime that they trained with, which binds them no more.
        arrays = {name: array for name, array in state.items() if name != "runtime"}
        if self.settings.head == KERNEL:
            self._head = KernelHead(**arrays)  # type: ignore[arg-type]
        else:
            self._head = SklearnHead.from_arrays(arrays, len(self.classes))

    def to_graph(self, photo: "Value") -> "Value":
        from wastebench.models.frozen.head_graphs import estimator_graph, kernel_graph
        from wastebench.models.graphs.builder import joined

        embedding = joined([network.photo_graph(photo) for network in self._networks], axis=1)
        if isinstance(self._head, SklearnHead):
            return estimator_graph(self._head, embedding)
        return kernel_graph(self._head, embedding)

    def parameter_count(self) -> int:
        head = self._head.weights.size if isinstance(self._head, KernelHead) else 0
        return head + sum(network.parameter_count() for network in self._networks)

    def describe(self) -> str:
        head = "A calibrated kernel head" if self.settings.head == KERNEL else self.settings.head
        names = [part.partition("@")[0] for part in self.settings.backbone.split("+")]
        backbones = " and ".join("DINOv2-S" if name == BACKBONE else name for name in names)
        return f"{head} on frozen {backbones} embeddings ({self._networks[0].runtime.precision})."

    def _network(self, typed: str) -> FrozenNetwork:
        name, _, side = typed.partition("@")
        if name in (ENGLISH, MULTILINGUAL):
            return Siglip(name)
        return Embedder(backbone=name, side=int(side) if side else self.settings.size)

    def _is_plain(self, train: Examples) -> bool:
        """Whether the head is a kernel's, in which each item counts once and all alike."""
        settings, has_site = self.settings, train.on_site is not None and train.on_site.any()
        is_default = (settings.head, settings.balance, settings.augment) == (KERNEL, "none", NONE)
        return is_default and not has_site

    def _embed(self, images: Sequence[ImageRef]) -> np.ndarray:
        return _side_by_side([network.embed(images) for network in self._networks])

    def _view(self, image: ImageRef, number: int) -> ImageRef:
        # Drawn by content, so that folds and later runs find its embedding in the cache.
        draw = (self.seed, number, image.seed)
        augmenter = load_augmenter(self.settings.augment, self.side)
        return edited(image, f"{augmenter.identity} {draw}", partial(augmenter, draw=draw))


def _side_by_side(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """A lone block is not copied, since it may be large."""
    return np.hstack(blocks) if len(blocks) > 1 else blocks[0]
