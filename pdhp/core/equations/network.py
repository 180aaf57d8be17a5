"""A network with one hidden layer, and the record of its inputs that fitting needs."""

# mypy: allow-untyped-calls, allow-untyped-decorators

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from pdhp.core.features import UNITS
from pdhp.core.jit import jit, jit_sum
from pdhp.core.state.layout import Array, Notes


@intrinsic
def _layer(_: Any, weights: Any, features: Any, seen: Any, units: Any) -> Any:
    """b_u + Σ_i w_iu x_i, with all units in one vector. Written as loops, they stay in memory.

    The inputs are left in `features`.
    """

    def write(context: Any, builder: Any, signature: Any, given: Any) -> None:
        vector, lanes = ir.VectorType(ir.FloatType(), UNITS), ir.VectorType(ir.IntType(32), UNITS)
        rows, inputs, out = (
            context.make_array(signature.args[i])(context, builder, given[i]).data for i in (0, 1, 3)
        )
        rows = builder.bitcast(rows, vector.as_pointer())
        total = builder.load(cgutils.gep(builder, rows, len(seen)), align=4)
        for i in range(len(seen)):
            feature = builder.fptrunc(builder.extract_value(given[2], i), vector.element)
            builder.store(feature, cgutils.gep(builder, inputs, i))
            one = builder.insert_element(vector(None), feature, lanes.element(0))
            row = builder.load(cgutils.gep(builder, rows, i), align=4)
            term = builder.fmul(row, builder.shuffle_vector(one, one, lanes(None)), flags=["contract"])
            total = builder.fadd(total, term, flags=["contract"])
        builder.store(total, builder.bitcast(out, vector.as_pointer()), align=4)

    return types.void(weights, features, seen, units), write


@jit_sum
def log_odds(weights: Array, notes: Notes, seen: tuple[float, ...]) -> float:
    """Σ_u c_u s(b_u + Σ_i w_iu x_i), with s(a) = a / (1 + |a|) but for the last unit, which is linear.

    `weights` has a row for each input, then b, then c.
    """
    _layer(weights, notes.features, seen, notes.units)  # type: ignore[call-arg]
    total = np.float32(0)
    for u in range(UNITS):
        squash = np.float32(1) + abs(notes.units[u]) * np.float32(min(UNITS - 1 - u, 1))
        total += weights[len(seen) + 1, u] * notes.units[u] / squash
    return float(total)


@jit
def note(notes: Notes, network: int, post: int, other: int, prior: float) -> None:
    """Keep the inputs of the last call, if a fit has made room for them. Posts stand for their clusters."""
    if notes.written[0] < len(notes.cases):
        case = notes.cases[notes.written[0]]
        case.network, case.post, case.other, case.prior = network, post, other, prior
        for i in range(len(notes.features)):
            case.features[i] = notes.features[i]
        notes.written[0] += 1
