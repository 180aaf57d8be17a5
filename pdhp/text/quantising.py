"""A sentence model's weights as 8-bit integers, which processors multiply several times as fast.

The usual quantised export scales a whole batch at once, so a title's vector would depend on its company.
Here a tensor's scale is fixed by a sample or, where tokens differ too much for that, is each token's own.
"""

from collections import Counter
from collections.abc import Mapping
from itertools import permutations
from pathlib import Path

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.helper import make_empty_tensor_value_info, make_node, make_opsetid
from onnx.numpy_helper import from_array, to_array

Floats = NDArray[np.float32]

_DOMAIN = "com.microsoft"
_LARGEST = 127
# A channel that the sample never woke may wake for another title.
_MOST_EVENED = 16.0
# A fixed scale leaves room for values so many times the sample's largest.
_HEADROOM = 1.4
_TINY = np.float32(1e-30)
_CONSTANTS = {
    "int8.step": np.float32(1 / _LARGEST),
    "int8.tiny": _TINY,
    "int8.one": np.float32(1),
    "int8.zero": np.uint8(_LARGEST + 1),
}
# From this version of the operators on, ReduceMax takes its axes as an input.
_AXES_AS_INPUT = 18


def _scaling_rows(x: str, version: int) -> list[onnx.NodeProto]:
    """Make `x.scale`, with an entry for each row, and `x.scaled`."""
    return [
        make_node("Abs", [x], [f"{x}.sizes"]),
        make_node("ReduceMax", [f"{x}.sizes", "int8.last"], [f"{x}.most"])
        if version >= _AXES_AS_INPUT
        else make_node("ReduceMax", [f"{x}.sizes"], [f"{x}.most"], axes=[-1]),
        make_node("Mul", [f"{x}.most", "int8.step"], [f"{x}.step"]),
        make_node("Add", [f"{x}.step", "int8.tiny"], [f"{x}.scale"]),
        make_node("Div", [x, f"{x}.scale"], [f"{x}.scaled"]),
    ]


def rounded_weights(weights: Floats) -> tuple[NDArray[np.int8], Floats]:
    """As integers, and a scale for each column.

    A processor without VNNI multiplies two neighbours in a column by numbers up to 255, and adds the products
    in 16 bits. So any two of one sign must come to 128 at most, and rounding can add one to their sum.
    """
    largest = np.maximum(
        np.abs(weights).max(axis=0), np.abs(weights[1:] + weights[:-1]).max(axis=0, initial=0)
    )
    scales = largest / _LARGEST + _TINY
    return np.rint(weights / scales).astype(np.int8), scales


def _factors(sample: Floats, matrices: list[Floats]) -> Floats:
    """What to multiply each of an input's channels by, and divide its weights by, to fill 8 bits.

    A few channels are far larger than the rest, which would be left with only a few steps each. So each is
    made about as large as its weights, and none is let stand out.
    """
    ratios = (np.square(np.hstack(matrices)).mean(axis=1) + _TINY) / (np.square(sample).mean(axis=0) + _TINY)
    even = np.clip(ratios / np.median(ratios), _MOST_EVENED**-4, _MOST_EVENED**4) ** 0.25
    peaks = np.abs(sample).max(axis=0) * even
    usual = np.quantile(peaks, 0.95)
    factors: Floats = (even / np.maximum(peaks, usual) * (_LARGEST / _HEADROOM)).astype(np.float32)
    return factors


class Network:
    """An ONNX file, and its products by a matrix of 32-bit weights."""

    def __init__(self, path: Path) -> None:
        self._model = onnx.load(path)
        graph = self._model.graph
        self._matrices = {t.name: t for t in graph.initializer if t.data_type == t.FLOAT and len(t.dims) == 2}
        self.products: dict[str, list[str]] = {}
        """The matrices that each tensor is multiplied by."""
        for node in filter(self._is_product, graph.node):
            self.products.setdefault(node.input[0], []).append(node.input[1])
        # The input of a narrowing layer comes from an activation function, and has rare large values.
        self.watched = [
            x for x, names in self.products.items() if (dims := self._matrices[names[0]].dims)[0] <= dims[1]
        ]
        """The tensors of which `quantised` needs a sample."""

    def watching(self) -> bytes:
        """The network with the `watched` tensors among its outputs."""
        outputs = self._model.graph.output
        own = len(outputs)
        outputs.extend([make_empty_tensor_value_info(x) for x in self.watched])
        serialised = bytes(self._model.SerializeToString())
        del outputs[own:]
        return serialised

    def quantised(self, samples: Mapping[str, Floats]) -> bytes:
        """The network with these products done in integers. A sample has a row a token. Call it once."""
        model, graph = self._model, self._model.graph
        version = next(given.version for given in model.opset_import if given.domain in ("", "ai.onnx"))
        nodes: list[onnx.NodeProto] = []
        done: set[str] = set()
        folded: set[str] = set()
        biases = self._biases()
        for node in graph.node:
            if not self._is_product(node):
                if folded.isdisjoint(node.output):
                    nodes.append(node)
                continue
            (x, w), [y] = node.input, node.output
            if x not in done:
                done.add(x)
                nodes += self._prepare(x, samples.get(x), version)
            factors = [f"{x}.integers", f"{x}.{w}.integers", "int8.one", f"{x}.{w}.scale", "int8.zero"]
            after = []
            if x not in samples:
                after, y = [make_node("Mul", [f"{y}.unscaled", f"{x}.scale"], [y])], f"{y}.unscaled"
            elif y in biases:
                bias, y = biases[y]
                factors += ["", bias]
                folded.add(y)
            nodes += [make_node("MatMulIntegerToFloat", factors, [y], domain=_DOMAIN), *after]
        graph.ClearField("node")
        graph.node.extend(nodes)
        unused = set().union(*self.products.values()).difference(*(node.input for node in nodes))
        for place in reversed(range(len(graph.initializer))):
            if graph.initializer[place].name in unused:
                del graph.initializer[place]
        graph.initializer.extend(from_array(np.array(value), name) for name, value in _CONSTANTS.items())
        graph.initializer.append(from_array(np.array([-1], np.int64), "int8.last"))
        if all(given.domain != _DOMAIN for given in model.opset_import):
            model.opset_import.append(make_opsetid(_DOMAIN, 1))
        return bytes(model.SerializeToString())

    def _is_product(self, node: onnx.NodeProto) -> bool:
        return node.op_type == "MatMul" and node.input[1] in self._matrices

    def _biases(self) -> dict[str, tuple[str, str]]:
        """For each tensor whose one use is to have a vector added, that vector and the sum."""
        graph = self._model.graph
        vectors = {t.name for t in graph.initializer if len(t.dims) == 1}
        uses = Counter(name for node in graph.node for name in node.input)
        return {
            y: (bias, node.output[0])
            for node in graph.node
            if node.op_type == "Add"
            for y, bias in permutations(node.input, 2)
            if bias in vectors and uses[y] == 1
        }

    def _prepare(self, x: str, sample: Floats | None, version: int) -> list[onnx.NodeProto]:
        """Add the integers of the matrices that `x` is multiplied by, and return the nodes that round it."""
        add = self._model.graph.initializer.append
        matrices = {w: to_array(self._matrices[w]) for w in self.products[x]}
        if sample is None:
            nodes = _scaling_rows(x, version)
        else:
            factors = _factors(sample, list(matrices.values()))
            matrices = {w: weights / factors[:, None] for w, weights in matrices.items()}
            add(from_array(factors, f"{x}.factors"))
            nodes = [make_node("Mul", [x, f"{x}.factors"], [f"{x}.scaled"])]
        for w, weights in matrices.items():
            integers, scales = rounded_weights(weights)
            add(from_array(integers, f"{x}.{w}.integers"))
            add(from_array(scales, f"{x}.{w}.scale"))
        return [
            *nodes,
            make_node("QuantizeLinear", [f"{x}.scaled", "int8.one", "int8.zero"], [f"{x}.integers"]),
        ]
