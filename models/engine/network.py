"""The adapter for anything that the engine trains."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import cv2
import numpy as np
import torch
from scipy.special import log_softmax, softmax
from torch import nn

from wastebench.datasets.balancing import with_more
from wastebench.datasets.errors import WastebenchError
from wastebench.datasets.pixels import ImageRef, Pixels
from wastebench.datasets.progress import console, track, tracked_map
from wastebench.models.calibration import calibrate, seen_classes
from wastebench.models.contract import Adapter, Examples, Settings, load_augmenter
from wastebench.models.engine.checkpoint import snapshot
from wastebench.models.engine.classifier import Classifier
from wastebench.models.engine.hardware import Hardware
from wastebench.models.engine.packing import Packed
from wastebench.models.engine.settings import NetworkSettings
from wastebench.models.forecast import Forecast
from wastebench.models.history import Epoch
from wastebench.models.inference import Forward, layout
from wastebench.models.seeding import seeded

if TYPE_CHECKING:
    from wastebench.models.graphs.builder import Value

_THUMBNAIL = (16, 16)


class Network(Adapter):
    """A subclass says how to `build` its network, and the engine does the rest."""

    settings_type: ClassVar[type[Settings]] = NetworkSettings
    search_space: ClassVar[Sequence[str]] = (
        "learning_rate=0.00001..0.003 log",
        "weight_decay=0.00001..0.1 log",
    )
    balances = True
    uses_validation = True
    network: Classifier
    _answer: Forward

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.side = self.settings.size or self.own_side()

    @abstractmethod
    def build(self, fresh: bool) -> Classifier:
        """Make the network.

        Args:
            fresh: False if a stored state is about to be loaded, so no weights need fetching.

        Returns:
            A `Classifier` for images of `self.side` px, with a logit for each of `self.classes`.
        """

    @property
    def device(self) -> str:
        return self._hardware.device

    def own_side(self) -> int:
        return 224

    def prepare(self, train: Examples) -> None:
        """Learn whatever is not learnt by gradient, before the first epoch."""

    def refresh(self, train: Examples) -> None:
        """Bring up to date whatever follows from the weights, after each epoch."""

    def refreshed_count(self) -> int:
        """How many images `refresh` runs the network on."""
        return 0

    def check_ready(self) -> None:
        Hardware.choose(self.settings.precision)
        load_augmenter(self.settings.augment, self.side)

    def fit(self, train: Examples, validation: Examples) -> None:
        # These bring in albumentations, which predicting has no use for.
        from wastebench.models.engine.batches import Batches
        from wastebench.models.engine.loop import train_network

        settings = self.settings
        thumbnails = tracked_map(self._thumbnail, train.images, "Reading images")
        rows = self.balanced(train, lambda: np.stack(thumbnails))
        rows = with_more(rows, train.labels, settings.more_per_class, self.seed)
        self.count_rows(train, rows)
        self.set_up(train)
        hardware = self._hardware
        with hardware.tuned():
            batches = Batches(
                train,
                rows,
                side=self.side,
                max_size=settings.batch_size,
                augmenter=load_augmenter(settings.augment, self.side),
                seed=self.seed,
                with_plain=self.network.has_context,
            )
            progress = train_network(
                self.network,
                batches,
                settings,
                hardware,
                seed=self.seed,
                end_epoch=lambda *figures: self._end_epoch(train, validation, figures),
                checkpoints=self.checkpoints,
                forecast=lambda steps: self._forecast(steps, len(rows), len(validation)),
            )
        self._answer = Packed(self.network.calibrated)
        self.history.epochs, self.history.kept_epoch = progress.epochs, progress.kept_epoch
        self.history.hardware = hardware.describe()

    def set_up(self, train: Examples) -> None:
        """All that comes before the first step."""
        self._hardware = Hardware.choose(self.settings.precision)
        with self._hardware.tuned(), seeded(self.device, self.seed):
            self._place(self.build(fresh=True))
            self._check_size()
            offsets = seen_classes(train.labels, len(self.classes))
            self.network.offsets = torch.tensor(offsets).float().to(self.device)
            self.prepare(train)

    def predict_proba(self, images: Sequence[ImageRef]) -> np.ndarray:
        # Full precision, so that a run answers alike on every machine and in ONNX.
        inference = self._hardware.inference(1, self.settings.batch_size)
        logits = inference.rows(self._answer, images, self.side)
        return softmax(np.array(list(track(logits, "Predicting", len(images))), np.float64), axis=1)

    def state(self) -> dict[str, np.ndarray]:
        return {name: one.numpy() for name, one in snapshot(self.network.state_dict()).items()}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._hardware = Hardware.choose("fp32")
        self._place(self._rebuilt(state))
        self._answer = Packed(self.network.calibrated)

    def parameter_count(self) -> int:
        return sum(one.numel() for one in self.network.parameters())

    def to_graph(self, photo: "Value") -> "Value":
        from wastebench.models.graphs.photos import squeezed
        from wastebench.models.graphs.tracing import traced_on_pixels

        module = _Exported(self._rebuilt(self.state()))
        return traced_on_pixels(module, squeezed(photo, self.side), self.side)

    def outputs(self, forward: Forward, images: Sequence[ImageRef]) -> np.ndarray:
        """`forward`'s rows for unaugmented images, at the precision of training."""

        def mixed(pixels: torch.Tensor) -> torch.Tensor:
            with self._hardware.autocast():
                return forward(pixels)

        self.network.eval()
        inference = self._hardware.inference(8, self.settings.batch_size)
        return np.array(list(inference.rows_here(mixed, images, self.side)))

    def validation_logits(self, images: Sequence[ImageRef]) -> np.ndarray:
        return self.outputs(self.network, images)

    def _forecast(self, steps: range, trained: int, validated: int) -> Forecast | None:
        """Whoever follows the epochs, as `tune` does, also tells the time."""
        if self.on_epoch:
            return None
        # Without the backward pass, an image costs about a third.
        overhead = (validated + self.refreshed_count()) / trained / 3
        may_stop_early = validated > 0 and 0 < self.settings.patience < self.settings.epochs
        return Forecast(steps, overhead=overhead, may_stop_early=may_stop_early)

    def _end_epoch(self, train: Examples, validation: Examples, figures: tuple[Any, ...]) -> Epoch:
        with seeded(self.device, self.seed):
            self.refresh(train)
        loss = accuracy = None
        predicted = np.empty(0, int)
        if len(validation):
            logits = self.validation_logits(validation.images).astype(np.float64)
            if not np.isfinite(logits).all():
                raise WastebenchError("Training diverged. Set a lower learning rate.")
            labels, predicted = validation.labels, logits.argmax(axis=1)
            loss = float(-log_softmax(logits, axis=1)[np.arange(len(labels)), labels].mean())
            accuracy = float((predicted == labels).mean())
            self.network.sharpness.fill_(calibrate(logits, labels)[1])
        epoch = Epoch(*figures, loss, accuracy)  # type: ignore[call-arg]
        if self.on_epoch:
            self.on_epoch(epoch, predicted)
        else:
            checked = "" if accuracy is None else f", validation accuracy {accuracy:.1%}"
            told = f"Epoch {epoch.number}/{self.settings.epochs}: loss {epoch.train_loss:.3f}"
            console.print(f"{'':10}{told}{checked}", style="dim")
        return epoch

    def _thumbnail(self, image: ImageRef) -> np.ndarray:
        """What SMOTE compares. Asking for it also caches the pixels that training will read."""
        pixels = Pixels(self.side).load(image)
        return cv2.resize(pixels, _THUMBNAIL, interpolation=cv2.INTER_AREA).ravel()

    def _rebuilt(self, state: Mapping[str, np.ndarray]) -> Classifier:
        with seeded():
            network = self.build(fresh=False)
        # Some buffers take their size from the training set.
        for name, buffer in network.named_buffers():
            if name in state:
                buffer.resize_(state[name].shape)
        network.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
        return network.eval()

    def _place(self, network: Classifier) -> None:
        self.network = network.eval().to(self.device, memory_format=layout(self.device))  # type: ignore[call-overload]
        self._answer = self.network.calibrated

    def _check_size(self) -> None:
        try:
            with torch.no_grad():
                self.network(torch.zeros(1, 3, self.side, self.side, device=self.device))
        except (RuntimeError, AssertionError, ValueError) as error:
            raise WastebenchError(
                f"This network does not take images of {self.side} px ({error}). Set another size."
            ) from error


class _Exported(nn.Module):
    def __init__(self, network: Classifier) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.network.calibrated(pixels).softmax(dim=1)
