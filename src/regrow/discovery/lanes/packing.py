"""Sorts learners and their runs into blocks that fill the lanes."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from regrow.discovery.lanes.layout import LANES, Layout
from regrow.discovery.learner import Learner
from regrow.discovery.programs import Program, program_of
from regrow.discovery.tasks.bits import MAX_BITS
from regrow.discovery.tasks.streams import Streams
from regrow.discovery.tasks.task import Task

# Updates of one feature. Beside fewer, compiling another is the larger cost.
WORTH_A_KERNEL = 10**8
MAX_RESPONSES = 2**13  # Of one learner, in a table. A block's then fit the L2 cache.

Member = tuple[int, Learner, int]  # A learner's place in the result, the learner, a run's place.


def fits(task: Task, learner: Learner) -> bool:
    """Whether this engine can run it: a small net of one layer, on regression."""
    is_small = task.inputs <= MAX_BITS and len(learner.layers) == 1 and learner.layers[0] <= 2000
    return is_small and not (
        task.classes or learner.standardise or learner.initialisation == "torch"
    )


def pack(
    streams: Streams, learners: dict[int, Learner], runs: int
) -> Iterator[tuple[Layout, list[Member]]]:
    """Learners that need the same compiled code share blocks, whatever their numbers."""
    groups: dict[tuple[Layout, int], list[tuple[int, Learner]]] = defaultdict(list)
    for row, learner in learners.items():
        inputs = streams.task.inputs, bool(streams.bit_task), learner.hidden_bias
        programs: Any = {role: program_of(each) for role, each in learner.plugins.items()}
        layout = Layout(*inputs, learner.feature_step > 0, **programs)
        groups[layout, learner.layers[0]].append((row, learner))
    for layout, features in list(groups):  # Those with no tester can ride with a tester's.
        plain = layout._replace(tester=Program(), generator=Program()), features
        if layout.tester.hooks and plain in groups:
            spare = sum(-len(groups[each]) * runs % LANES for each in (plain, (layout, features)))
            if spare >= LANES:
                groups[layout, features] += groups.pop(plain)
    for (layout, features), group in groups.items():
        members = [(row, learner, run) for run in range(runs) for row, learner in group]
        may_narrow = len(members) < LANES or features * streams.lengths.sum() > WORTH_A_KERNEL
        for first in range(0, len(members), LANES):
            block = members[first : first + LANES]
            # At least two: with one, NumPy would sum the measurements in another order.
            fewest = max(2, 1 << (len(block) - 1).bit_length())
            own = layout._replace(lanes=fewest) if may_narrow else layout
            yield own._replace(looks_up=_may_look_up(own, features)), block


def _may_look_up(layout: Layout, features: int) -> bool:
    is_fixed = not layout.learns_features and "feature.slope" not in layout.tester.reads
    is_small = layout.takes_codes and features * 2**layout.inputs <= MAX_RESPONSES
    return is_fixed and is_small and layout.lanes == LANES and features >= LANES // 2
