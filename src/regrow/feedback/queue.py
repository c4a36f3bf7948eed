"""The bounded queue of samples, each with its class probabilities."""

import numpy as np

EMPTY = np.iinfo(np.int64).max  # In place of a sample's number; so the oldest is the least.
MAX_BYTES = 4 * 2**30


def room_for(count: int, example: np.ndarray) -> np.ndarray:
    if count * example.nbytes > MAX_BYTES:
        raise ValueError(f"holding {count:,} such samples would pass the limit of 4 GiB")
    return np.zeros((count, *example.shape), example.dtype)


class Queue:
    def __init__(self, capacity: int, example: np.ndarray, classes: int) -> None:
        self.samples = room_for(capacity, example)
        self.probabilities = np.full((classes, capacity), -1, np.float32)
        self.numbers = np.full(capacity, EMPTY)  # Places in the stream.
        self.trained_as = np.full(capacity, -1)
        self.size = 0

    def add(self, number: int, sample: np.ndarray, probabilities: np.ndarray) -> int:
        slot = int(self.numbers.argmax())
        self.samples[slot, ...], self.probabilities[:, slot] = sample, probabilities
        self.numbers[slot], self.trained_as[slot] = number, -1
        self.size += 1
        return slot

    def remove(self, slot: int) -> None:
        self.numbers[slot], self.probabilities[:, slot] = EMPTY, -1
        self.size -= 1

    def slots(self) -> np.ndarray:
        return np.flatnonzero(self.numbers != EMPTY)

    def oldest(self) -> int:
        return int(self.numbers.argmin())

    def likeliest(self, label: int, count: int) -> list[int]:
        """The slots that give the class most probability, best first; ties go to the older."""
        remaining, best = self.probabilities[label].copy(), []
        for _ in range(min(count, self.size)):
            (tied,) = (remaining == remaining.max()).nonzero()
            best.append(int(tied[self.numbers[tied].argmin()]))
            remaining[best[-1]] = -1
        return best
