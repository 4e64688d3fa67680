"""The `fixed` backend: an integer module that allocates nothing, as viper or as plain Python."""

from host.freeze.feature_source import StepSource
from host.freeze.listing import Listing
from host.freeze.lowering import lower
from host.freeze.module import Spare, function, preamble
from host.freeze.unrolled_source import UnrolledNetworkSource
from host.graph.model import Model


def fixed_source(model: Model, viper: bool, compact: bool = False) -> str:
    """A `compact` module keeps a tiny network in loops, which is slower and takes less heap."""
    program, code = lower(model), Listing(unsigned=True)
    step = StepSource(code, model, program.frontend)
    functions = function("_network", UnrolledNetworkSource(code, program, step, compact).lines(), viper)
    functions += function("step", step.lines(), viper)
    spare: Spare = ("constants" if viper else "memory") if compact else None
    return "\n".join([*preamble(model, code, step, spare), *functions, ""])
