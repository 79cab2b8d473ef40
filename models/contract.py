"""What a model must do to be trained, scored, saved and browsed."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from wastebench.datasets.augmentation.presets import resolve
from wastebench.datasets.balancing import Method, Rows, balance
from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.pixels import WORKING_SIDE, ImageRef, flips_of
from wastebench.models.earlier import EarlierFit
from wastebench.models.exhibits import Exhibit
from wastebench.models.history import Epoch, History

if TYPE_CHECKING:
    from torch import nn

    from wastebench.datasets.augmentation.pipeline import Augmenter
    from wastebench.models.graphs.builder import Value

Augmentation = Annotated[str, AfterValidator(resolve)]


@dataclass(frozen=True)
class Examples:
    """Labelled images.

    Args:
        images: References to read through `Pixels` or `Embedder`.
        labels: Each image's index into the model's classes.
        groups: Each image's split group. Any further split must keep a group whole.
        on_site: Whether each is from the user's own site, where the model will be used. None if
            that is not known.
    """

    images: Sequence[ImageRef]
    labels: np.ndarray
    groups: np.ndarray
    on_site: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.images)

    def where(self, chosen: np.ndarray) -> "Examples":
        """The items of a mask, or of an array of positions."""
        images = [self.images[at] for at in np.arange(len(self))[chosen]]
        on_site = None if self.on_site is None else self.on_site[chosen]
        return Examples(images, self.labels[chosen], self.groups[chosen], on_site)


class Settings(BaseModel):
    """The base of a model's settings, which users change with `--set key=value`."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    balance: Method = "none"
    flips: bool = False


class Adapter(ABC):
    """A classifier. It is handed only what it may learn from, and never a test label.

    The first line of a subclass's docstring describes it in `wastebench models`.

    Args:
        classes: The classes' names. One may have no training items.
        seed: All that is random in a fit must follow from it.
        settings: Values for the fields of `settings_type`.
    """

    settings_type: ClassVar[type[Settings]] = Settings
    defaults: ClassVar[Mapping[str, Any]] = {}
    """Where this model's defaults differ from those of its `settings_type`."""
    search_space: ClassVar[Sequence[str]] = ()
    """What `tune` searches if it is given no --space, written as that option is."""
    search_settings: ClassVar[Mapping[str, Any]] = {}
    """What differs from the defaults in those trials, such as fewer epochs."""
    search_trials: ClassVar[int] = 60
    balances: ClassVar[bool] = False
    """Whether `fit` calls `balanced`. If not, it is handed repeated items for `--balance ros`."""
    uses_validation: bool = False
    """If true and the split has no validation part, one is taken from the training items."""
    side: int = WORKING_SIDE
    """The size at which it reads pixels, so that new photos are decoded only once."""

    def __init__(
        self, classes: Sequence[str], *, seed: int = 0, settings: Mapping[str, Any] | None = None
    ) -> None:
        self.classes = list(classes)
        self.seed = seed
        self.settings: Any = self.read_settings(settings or {})
        self.history = History()
        self.checkpoints: Path | None = None
        """A folder that a killed fit finds as it left it."""
        self.earlier = EarlierFit()
        """Where a fit may leave notes for the next on this dataset, and find the last one's."""
        self.on_epoch: Callable[[Epoch, np.ndarray], None] | None = None
        """Is told each epoch, and its classes for the validation items. It may raise to stop."""

    @abstractmethod
    def fit(self, train: Examples, validation: Examples) -> None:
        """Learn.

        Args:
            train: The items to learn from.
            validation: Items that may choose an epoch or a threshold. There may be none.
        """

    @abstractmethod
    def predict_proba(self, images: Sequence[ImageRef]) -> np.ndarray:
        """Classify.

        Args:
            images: At least one. An answer must not depend on the others or on their order.

        Returns:
            A row of probabilities for each image, with a column for each class.
        """

    @abstractmethod
    def state(self) -> dict[str, np.ndarray]:
        """Give all that was learnt, to be stored as safetensors.

        Returns:
            Numeric arrays, by name.
        """

    @abstractmethod
    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Become a fitted model.

        Args:
            state: What `state` gave, in a model with the same classes and settings.
        """

    def out_of_fold(self) -> np.ndarray | None:
        """Predict the training items, if that is cheap.

        Returns:
            Each one's probabilities from a fit that left its group out, or None.
        """
        return None

    def as_module(self) -> "nn.Module":
        """Give the model in a form that can be exported to ONNX.

        Returns:
            A module from a photo of 1 × 3 × H × W values up to 255, to 1 × classes probabilities.
        """
        raise WastebenchError(
            f"{type(self).__name__} has no `as_module` method, so it cannot be exported to ONNX."
        )

    def to_graph(self, photo: "Value") -> "Value":
        """Add the model to an ONNX graph. Unless this is overridden, `as_module` is traced.

        Args:
            photo: H × W × 3 floats up to 255.

        Returns:
            1 × classes probabilities.
        """
        module = self.as_module()
        from wastebench.models.graphs.tracing import traced_on_photo

        return traced_on_photo(module, photo)

    def exhibits(self, images: Sequence[ImageRef]) -> list[Exhibit]:
        """Show the model's workings in the report.

        Args:
            images: A few test photos.

        Returns:
            Pictures of how it works, and of how it saw those photos.
        """
        return []

    def parameter_count(self) -> int:
        return sum(array.size for array in self.state().values())

    def check_ready(self) -> None:  # noqa: B027
        """Fail now, before any long work, if the settings cannot be met."""

    def balanced(self, train: Examples, looks: Callable[[], np.ndarray] | None = None) -> Rows:
        """Balance the classes as `--balance` asks.

        Args:
            train: The training items.
            looks: Gives a vector for each of them. Only SMOTE calls it.

        Returns:
            The rows to train on: each an item, or a blend of two, with its weight.
        """
        rows = balance(train.labels, self.settings.balance, seed=self.seed, looks=looks)
        self.count_rows(train, rows)
        return rows

    def count_rows(self, train: Examples, rows: Rows) -> None:
        totals = np.bincount(train.labels[rows.first], rows.weight, len(self.classes))
        self.history.balanced = totals.round(1).tolist()

    def describe(self) -> str:
        """What a reader of the report should know about the model."""
        return self.summary()

    @classmethod
    def summary(cls) -> str:
        return (cls.__doc__ or cls.__name__).strip().splitlines()[0]

    @classmethod
    def read_settings(cls, given: Mapping[str, Any]) -> Settings:
        try:
            settings = cls.settings_type.model_validate({**cls.defaults, **given})
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                known = listing(cls.settings_type.model_fields, 40)
                raise WastebenchError(
                    f"This model has no setting '{key}'; it has {known}."
                ) from error
            cause = fault["msg"].removeprefix("Value error, ")
            what = f"The setting {key}={fault['input']} is" if key else "The settings are"
            raise WastebenchError(f"{what} not valid: {cause[0].lower()}{cause[1:]}.") from error
        if not cls.balances and settings.balance not in ("none", "ros"):
            raise WastebenchError(
                f"This model does no balancing of its own, so --balance can be none or ros, and "
                f"not {settings.balance}."
            )
        return settings

    def checked(self, probabilities: np.ndarray, count: int) -> np.ndarray:
        """`probabilities`, if they are one distribution over the classes for each image."""
        values = np.asarray(probabilities, dtype=np.float64)
        expected = (count, len(self.classes))
        if values.shape != expected:
            raise WastebenchError(
                f"{type(self).__name__} gave probabilities of shape {values.shape}, not {expected}."
            )
        if not ((values >= 0).all() and np.allclose(values.sum(axis=1), 1, atol=1e-2)):
            raise WastebenchError(
                f"{type(self).__name__} gave rows that are not probabilities summing to 1."
            )
        return values / values.sum(axis=1, keepdims=True)

    def probabilities(self, images: Sequence[ImageRef]) -> np.ndarray:
        """`predict_proba`, checked, and averaged over four flips if the settings ask."""
        if not images:
            return np.empty((0, len(self.classes)))
        views = (
            [view for one in images for view in flips_of(one)] if self.settings.flips else images
        )
        found = self.checked(self.predict_proba(views), len(views))
        return found.reshape(len(images), -1, len(self.classes)).mean(axis=1)


@lru_cache(maxsize=8)
def load_augmenter(augment: str, side: int) -> "Augmenter":
    """Tried on a blank image. Only this imports albumentations, which predicting has no use for."""
    from wastebench.datasets.augmentation.pipeline import Augmenter

    augmenter = Augmenter(augment)
    augmenter(np.zeros((side, side, 3), np.uint8), (0,))
    return augmenter


def as_array(text: str | bytes) -> np.ndarray:
    """Text or bytes, in a form that a model's state can hold."""
    return np.frombuffer(text.encode() if isinstance(text, str) else text, np.uint8)


def prefixed(prefix: str, state: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{prefix}.{name}": value for name, value in state.items()}


def unprefixed(prefix: str, state: Mapping[str, Any]) -> dict[str, Any]:
    """What `prefixed` put there."""
    start = f"{prefix}."
    return {name.removeprefix(start): state[name] for name in state if name.startswith(start)}
