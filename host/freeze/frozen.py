"""Freezing: write a model for a backend, run what was written, and refuse it unless it agrees."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from device.detect.frozen import NO_SCORE, THRESHOLD
from host.errors import FirenoseError
from host.freeze.c_header import c_source
from host.freeze.fixed import fixed_source
from host.freeze.program import SCORE_SCALE
from host.freeze.running import c_compiler, load_module, run_header, run_module
from host.freeze.sweep import swept_readings
from host.freeze.ulab import ulab_source
from host.graph.floating import predict
from host.graph.frontend import Integers
from host.graph.model import Model
from host.graph.ops import Floats

BACKENDS = ("fixed", "ulab", "c")
SCORE_TOLERANCE = 0.01
EQUAL_DECISIONS = 0.999
_SWEPT_TICKS = 2000


@dataclass(frozen=True)
class Parity:
    """How closely a frozen model followed the trained one."""

    samples: int
    worst_error: float
    equal_decisions: float

    @property
    def passed(self) -> bool:
        return self.worst_error <= SCORE_TOLERANCE and self.equal_decisions >= EQUAL_DECISIONS

    def __str__(self) -> str:
        return (
            f"scores within {self.worst_error:.4f} and {self.equal_decisions:.2%} of decisions equal"
            f" over {self.samples:,} generated readings"
        )


@dataclass(frozen=True)
class Frozen:
    """A model's source for one backend, and the check that it passed."""

    source: str
    parity: Parity


@lru_cache(maxsize=16)
def freeze(model: Model, backend: str = "fixed", viper: bool = True, compact: bool = False) -> Frozen:
    """Without a C compiler, a header is checked through the Python form of the same program."""
    if backend not in BACKENDS:
        raise FirenoseError(f"unknown backend {backend!r}: choose {', '.join(BACKENDS)}")
    readings = swept_readings(_SWEPT_TICKS * model.period_s)
    hold = np.arange(len(readings)) % 400 >= 300
    python = ulab_source(model) if backend == "ulab" else fixed_source(model, viper, compact)
    source = c_source(model) if backend == "c" else python
    if backend == "c" and c_compiler():
        outputs = run_header(source, model, readings, hold)
    else:
        outputs = run_module(load_module(python), readings, hold)
    parity = compare(predict(model, readings, hold), outputs, bool(model.labels))
    if not parity.passed:
        raise FirenoseError(
            f"{model.name} frozen as {backend} does not match the trained model ({parity};"
            f" the limits are {SCORE_TOLERANCE} and {EQUAL_DECISIONS:.1%}): train it with another seed"
        )
    return Frozen(source, parity)


def compare(trained: Floats, frozen: Integers, is_classifier: bool = False) -> Parity:
    """A scorer decides by its threshold, and a classifier by its highest output."""
    expected = np.nan_to_num(trained, nan=NO_SCORE)
    error = np.abs(expected - np.where(frozen == NO_SCORE, NO_SCORE, frozen / SCORE_SCALE)).max()
    if is_classifier:
        equal = frozen[np.arange(len(frozen)), expected.argmax(axis=1)] == frozen.max(axis=1)
    else:
        equal = (expected * SCORE_SCALE >= THRESHOLD) == (frozen >= THRESHOLD)
    return Parity(len(frozen), float(error), float(equal.mean()))
