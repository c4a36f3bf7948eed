"""The loops that run the learning step over samples, features and lanes.

Independent learners are the lanes of a vector. Every operation is elementwise, so a learner's bits
depend neither on its neighbours nor on the CPU.
"""

# mypy: allow-untyped-defs
from collections.abc import Callable
from functools import cache
from threading import Lock
from typing import Any

import numpy as np
from numba import njit
from numba.core.errors import NumbaError

from regrow.discovery.compiling import inlined, offset, pointer, stack, unrolled
from regrow.discovery.draws import draw_bits
from regrow.discovery.layout import Layout
from regrow.discovery.step import compile_step

AHEAD, RING = 2, 4  # Samples are fetched early, while the CPU waits for a prediction anyway.
LAG = 4  # A feature's activation waits this many features, so the CPU need not wait for its input.
COMPILING = Lock()  # Or each thread would compile a kernel of its own.
EVER = np.float32(-np.inf)
TINY = np.float32(1e-25)  # Smaller numbers become 0, before they decay into slow denormals.


def learn(layout: Layout, state: Any, batch: Any, measured: Any) -> None:
    """Takes a block of learners through a batch of whole subtasks; `block` has the arguments."""
    with COMPILING:
        kernel = compile_kernel(layout)
    try:
        kernel(state, batch, measured)
    except (NumbaError, ValueError) as error:
        hooks = layout.activation.hooks + layout.rule.hooks + layout.tester.hooks
        users = [hook.__qualname__ for hook in hooks if not hook.__module__.startswith("regrow.")]
        names = " or ".join([name for name in users if name in str(error)] or users)
        raise ValueError(f"{names or 'the kernel'} cannot be compiled. {error}") from error


@cache
def compile_kernel(layout: Layout) -> Callable[..., None]:
    lanes, has_tester = layout.lanes, layout.has_tester
    U, N = layout.offsets(layout.unit), layout.offsets(layout.net)
    net_size, ring_size = N.end, RING * lanes
    stride, code_type = (layout.fan_in + 1) * lanes, layout.code_type
    step = compile_step(layout)

    def fetch_lane(lane, row, codes, targets, all_codes, all_targets, starts):
        codes[row + lane], targets[row + lane] = all_codes[starts[lane]], all_targets[starts[lane]]
        return row

    fetch_lanes = unrolled(fetch_lane, lanes)

    @inlined
    def fetch(codes, targets, all_codes, all_targets, starts, time):
        """Copies each lane's target, and the input after it, from its stream into a row."""
        sources = offset(all_codes, time + 1), offset(all_targets, time)
        fetch_lanes(time % RING * lanes, (codes, targets, *sources, starts))

    @njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)
    def kernel(state, batch, measured):
        units, saved_nets, due = pointer(state.units), pointer(state.net), pointer(state.due)
        all_codes, all_targets = pointer(batch.codes), pointer(batch.targets)
        nets, error_sums = stack(np.float32, net_size), stack(np.float64, lanes)
        codes, targets = stack(code_type, ring_size), stack(np.float32, ring_size)
        mature, scores = stack(np.float32, lanes), pointer(state.scores)
        starts, probe_codes = stack(np.intp, lanes), stack(code_type, lanes)
        any_due = stack(np.int64, 1)
        features = len(state.units) - 1

        # A batch begins with a forward pass; after that, each step makes the next one's.
        for cell in range(net_size):
            nets[cell] = saved_nets[cell]
        for lane in range(lanes):
            starts[lane] = pointer(state.streams)[lane] * batch.codes.shape[1]
            codes[lane] = all_codes[starts[lane]]
        step.take_input(offset(nets, N.coming), codes)
        for time in range(AHEAD):
            fetch(codes, targets, all_codes, all_targets, starts, time)
        for lane in range(len(state.due)):
            step.predict_again(offset(units, lane), offset(nets, lane), features, EVER)

        time = 0
        for segment in range(len(batch.stops)):
            subtask = pointer(batch.opens)[segment]
            if subtask >= 0:  # A subtask begins, so the derivatives are measured.
                for cell in range(state.units.size):
                    units[cell] = np.float32(0) if abs(units[cell]) < TINY else units[cell]
                for probe in range(len(state.probes)):
                    for lane in range(lanes):
                        probe_codes[lane] = pointer(state.probes)[probe]
                    step.take_input(offset(nets, N.probe), probe_codes)
                    first = (2 * subtask + (probe > 0)) * features
                    for index in range(features):
                        slopes = offset(pointer(measured.slopes), (first + index) * lanes)
                        step.add_slope(offset(units, index * U.end), nets, slopes)

            for lane in range(lanes):
                error_sums[lane] = 0
            while time < pointer(batch.stops)[segment]:
                fetch(codes, targets, all_codes, all_targets, starts, time + AHEAD)
                row = time % RING * lanes
                clock = batch.clock + time
                place = np.intp(draw_bits(1, clock)) * state.noise_period >> 32
                noise = offset(pointer(state.noise), place * lanes)
                time += 1
                now = np.float32(time)

                bias, bias_noise = offset(units, features * U.end), offset(noise, features * stride)
                target, code = offset(targets, row), offset(codes, row)
                step.begin_step(bias, nets, bias_noise, target, code, clock, error_sums)
                for lane in range(lanes):
                    mature[lane] = 0
                for index in range(features + LAG):
                    unit, unit_noise = offset(units, index * U.end), offset(noise, index * stride)
                    if index < features:
                        step.advance_feature(unit, nets, unit_noise, index, now, mature)
                    if index >= LAG:
                        step.finish_feature(offset(unit, -LAG * U.end), nets)

                if has_tester:
                    any_due[0] = 0
                    step.count_due(nets, mature, due, any_due)
                    for lane in range(len(state.due) if any_due[0] else 0):
                        if due[lane] >= 1:
                            own, net = offset(units, lane), offset(nets, lane)
                            wanted = int(min(due[lane], features))
                            due[lane] -= np.floor(due[lane])  # Nothing is saved up for a burst.
                            done = step.replace(own, net, features, scores, wanted, now)
                            pointer(state.replaced)[lane] += done
                            step.predict_again(own, net, features, now)

            for lane in range(lanes):
                pointer(measured.error_sums)[segment * lanes + lane] = error_sums[lane]
        for cell in range(net_size):
            saved_nets[cell] = nets[cell]

    return kernel
