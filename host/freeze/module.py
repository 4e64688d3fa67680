"""The parts of a frozen Python module that the fixed and ulab backends share."""

import re
from textwrap import indent
from typing import Literal

import numpy as np

from device.detect.known_input import fill_known_input
from device.reading import new_reading
from host.data.sampling import Readings
from host.freeze.batch import score
from host.freeze.feature_source import StepSource
from host.freeze.listing import POOL_BITS, Listing
from host.freeze.viper import without_far_indices
from host.graph.model import Model

Spare = Literal["constants", "memory"] | None

_KNOWN_SECONDS = 16
_ARRAY_CODES = {"h": ("H", "<u2"), "p": ("i", "<i4")}


def provenance(model: Model) -> list[str]:
    """Comment lines. Only plain characters pass, so that a name or a path cannot become code."""
    data = model.card.get("data", "not recorded")
    data = ", ".join(map(str, data)) if isinstance(data, list) else str(data)
    lines = [
        f"From `{model.card.get('command', model.name)}` by `firenose freeze`",
        f"Data: {data}",
    ]
    return [re.sub(r"[^ -~]|[\\*?]|coding", "_", line)[:300] for line in lines]


def preamble(model: Model, code: Listing, step: StepSource, spare: Spare = None) -> list[str]:
    """The header, the names in device.detect.frozen.FrozenModel, and the constants.

    An array is made from a copy of its bytes. A module can `spare` those of its constants if it is viper,
    which reads bytes as well, and those of its memory if it is not, as a list does there.
    """
    size = code.memory_size
    lines = [f"# {line}" for line in provenance(model)]
    lines += [
        "from array import array",
        "",
        f"NAME = {model.name!a}",
        f"ID = {model.fingerprint}",
        f"CHANNELS = {model.slot_mask}",
        f"LABELS = {model.labels!a}",
        f"WARNS = {model.warns}",
        f"BASELINES = {step.output}",
        f"OUTPUT = {step.output}",
        *([f"CLOCK = {step.clock}"] if model.labels else []),
        f"KNOWN_SCORES = {_known_scores(model)!r}",
        f"memory = [0] * {size}" if spare == "memory" else f'memory = array("i", bytes({4 * size}))',
    ]
    for name, values in code.pools.items():
        if values and name in _ARRAY_CODES:
            type_code, dtype = _ARRAY_CODES[name]
            packed = repr(np.array(values, dtype).tobytes())
            table = packed if spare == "constants" else f'array("{type_code}", {packed})'
            lines.append(f"_{name.upper()} = {table}")
        elif values:
            lines.append(f"_W = {bytes(values)!r}")
    return lines


def function(name: str, body: list[str], viper: bool) -> list[str]:
    """`step` or `_network`, with its arrays bound to locals."""
    text = "\n".join(without_far_indices(body) if viper else body)
    arrays = {pool: (f"_{pool.upper()}", bits) for pool, bits in POOL_BITS.items() if f"{pool}[" in text}
    arrays["m"] = ("memory", 32)
    bindings = [
        f"{local} = ptr{bits}({array})" if viper else f"{local} = {array}"
        for local, (array, bits) in arrays.items()
    ]
    if name == "step":
        signature = "step(r: ptr32, hold: int) -> int" if viper else "step(r, hold)"
    else:
        signature = f"{name}()"
        # Viper keeps only a function's first locals in registers: two of them on Thumb.
        bindings = (
            [bindings[0], "k = 0", "a = 0", *bindings[1:]] if "[k" in text else ["a = 0", *bindings[::-1]]
        )
    head = ["", "", *(["@micropython.viper"] if viper else []), f"def {signature}:"]
    return [*head, indent("\n".join([*bindings, text]), "    ")]


def known_readings() -> Readings:
    """The readings with which a board checks a model, one row a second."""
    reading, rows = new_reading(), []
    for second in range(_KNOWN_SECONDS):
        fill_known_input(reading, second)
        rows.append(reading.tolist())
    return np.array(rows, np.int32)


def _known_scores(model: Model) -> bytes:
    return bytes((np.maximum(score(model, known_readings())[:, 0], 0) // 4).tolist())
