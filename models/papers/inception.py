"""The network that the beluga-whale paper tunes."""

from typing import Any, ClassVar

from wastebench.models.networks.fine_tuned import FineTuned
from wastebench.models.registry import register_model


@register_model("inception-v3")
class Inception(FineTuned):
    """InceptionV3 with oversampling, at the settings that beluga whale optimisation found."""

    defaults: ClassVar[dict[str, Any]] = {
        "backbone": "inception_v3.tv_in1k",
        # The paper goes on to 30, but from here on at a thousandth of the rate or less.
        "epochs": 15,
        "optimizer": "adam",
        "learning_rate": 1.5e-4,
        "head_boost": 1,
        "weight_decay": 0,
        "schedule": "step",
        "step_period": 5,
        "warmup": 0,
        "patience": 0,
        "balance": "ros",
        "augment": "inception-v3",
    }
    # The paper's "dropout period" is by every sign MATLAB's period between drops of the rate.
    search_space = ("learning_rate=0.00001..0.0005", "batch_size=1..128", "step_period=1..10")
    search_settings: ClassVar[dict[str, Any]] = {"epochs": 15}
    search_trials = 690
