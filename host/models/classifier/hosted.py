"""The classifiers that run only on a computer, saved as versioned JSON so that loading runs no code."""

import base64
import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jax import Array

from host.graph.features import Feature
from host.graph.ops import Floats
from host.graph.store import FORMAT, MODEL_MARK, features_from, opened_model
from host.models.classifier.layers import blank_network, fold_batch_norms
from host.models.classifier.mobilenet import MobileNet
from host.models.classifier.resnet import ResNet
from host.models.classifier.shallow import Shallow
from host.models.classifier.windows import Windows
from host.outputs import write_whole

NETWORKS: dict[str, Callable[..., Any]] = {"shallow": Shallow, "mobilenet": MobileNet, "resnet": ResNet}
_WINDOWS_AT_ONCE = 64
_STORED_AS = "<f4"


@dataclass(frozen=True, eq=False)
class HostModel:
    """A trained classifier that needs JAX to run, and cannot be frozen."""

    architecture: str
    features: tuple[Feature, ...]
    network: Any  # with its batch norms folded
    name: str = "classifier"
    card: dict[str, Any] = field(default_factory=dict)

    def probabilities(self, windows: Windows) -> Floats:
        # Batches of one size, so that JAX compiles the network once.
        padded = np.pad(windows, ((0, -len(windows) % _WINDOWS_AT_ONCE), (0, 0), (0, 0)))
        batches = padded.reshape(-1, _WINDOWS_AT_ONCE, *windows.shape[1:])
        return np.concatenate([forward(self.network, batch) for batch in batches])[: len(windows)]

    def save(self, path: Path) -> None:
        weights = {
            _name(keys): base64.b64encode(np.asarray(weight, _STORED_AS).tobytes()).decode()
            for keys, weight in jax.tree.leaves_with_path(self.network)
        }
        saved = {"firenose_model": FORMAT, "host_only": self.architecture, "card": self.card}
        saved |= {"features": list(map(asdict, self.features)), "weights": weights}
        write_whole({path: json.dumps(saved, indent=1)}, MODEL_MARK)


@eqx.filter_jit
def forward(network: Any, windows: Windows) -> Array:
    """(windows, ticks, features) -> (windows, classes) probabilities"""
    return jax.vmap(lambda window: jax.nn.softmax(network(window, None)[0]))(windows)


def load_host_model(path: Path) -> HostModel:
    """Build the architecture that the file names, and fill in its weights."""

    def stored(keys: Any, like: Any) -> Array:
        weight = np.frombuffer(base64.b64decode(saved["weights"][_name(keys)]), _STORED_AS)
        if not np.isfinite(weight).all():
            raise ValueError("its weights are not all numbers")
        return jax.device_put(weight.reshape(like.shape))

    with opened_model(path) as saved:
        architecture, features = saved["host_only"], features_from(saved["features"])
        blank = blank_network(NETWORKS[architecture], len(features), 0)
        network = jax.tree.map_with_path(stored, eqx.filter_eval_shape(fold_batch_norms, *blank))
        return HostModel(architecture, features, network, card=saved["card"])


def _name(keys: Any) -> str:
    return jax.tree_util.keystr(keys, simple=True, separator=".")
