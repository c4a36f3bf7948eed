"""Fixed features have one response to each code of a few bits, so a step can look them up."""

from typing import Any

import numpy as np

from regrow.discovery.lanes.layout import LANES, Layout
from regrow.vectors.arrays import aligned_zeros


def room_for_responses(layout: Layout, features: int) -> dict[str, np.ndarray]:
    """`responses` is (lane, code, feature), and `looked_up` is (feature, lane)."""
    chunks = -(-features // LANES) * layout.looks_up
    return {
        "responses": aligned_zeros(np.float32, LANES * _codes(layout) * chunks, LANES),
        "looked_up": aligned_zeros(np.float32, LANES * chunks, LANES),
    }


def _codes(layout: Layout) -> int:
    return max(LANES, 2**layout.inputs) if layout.looks_up else 0


class Responses:
    def __init__(self, learning: Any) -> None:
        self.learning, self.code, self.layout = learning, learning.code, learning.layout
        self.table, self.looked_up = learning.arrays["responses"], learning.arrays["looked_up"]
        self.chunks = (learning.features + LANES - 1) >> (LANES.bit_length() - 1)

    def tabulate(self, lane: Any, index: Any) -> None:
        """One feature of one learner, on a vector of codes at a time."""
        code, layout, learning = self.code, self.layout, self.learning
        unit, net = (code.some_lanes(of, lane) for of in (learning.units[index], learning.net))
        column = code.numbers(self.table, index)
        for part in code.loop(0, _codes(layout) // LANES):
            codes = code.value(range(LANES), "u4", LANES) + (part * LANES).astype("u4")
            z = learning.dot(unit, learning.decode(codes))
            response, _ = layout.activation.run("respond", code.apply, net.activation, z)
            response = code.value(response, "f4", LANES)
            for k in range(LANES):
                column[self._row(lane, part * LANES + k) * LANES] = response[k]

    def look_up(self, codes: Any) -> None:
        """Each learner has a code of its own, and so a row of its own."""
        rows = [self._row(lane, codes[lane].astype(np.int64)) for lane in range(LANES)]
        for chunk in self.code.loop(0, self.chunks):
            by_learner = [self.table[row + chunk] for row in rows]
            for k, responses in enumerate(self.code.transposed(by_learner)):
                self.looked_up[chunk * LANES + k] = responses

    def _row(self, lane: Any, input_code: Any) -> Any:
        return (lane * _codes(self.layout) + input_code) * self.chunks
