"""Seeding and growing against plain PyTorch loops, on one core. The images are random pixels."""

from collections import deque
from functools import partial

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from timing import best_seconds, one_core, seconds, show
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from regrow.data.images import scaled
from regrow.feedback import GrowingClassifier, PaperRule, Realign, SecondOpinion, evaluate
from regrow.feedback.models.cnn import CNN
from regrow.feedback.models.recipe import Seeding
from regrow.feedback.models.seeding import train

RANDOM = np.random.default_rng(0)
X = scaled(RANDOM.integers(256, size=(6400, 32, 32, 3), dtype=np.uint8))
Y = RANDOM.integers(10, size=len(X))


def plain_cnn():
    layers = []
    for inputs, channels in [(3, 16), (16, 32), (32, 64)]:
        layers += [nn.Conv2d(inputs, channels, 3), nn.ReLU(), nn.MaxPool2d(2)]
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(256, 160), nn.ReLU(), nn.Linear(160, 10))


def seeding():
    model = plain_cnn()
    optimiser = torch.optim.SGD(model.parameters(), 1e-4, momentum=0.9)
    data = TensorDataset(torch.tensor(X).contiguous(), torch.tensor(Y))

    def plain():
        for x, y in DataLoader(data, 64, shuffle=True):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(x), y).backward()
            optimiser.step()

    times = best_seconds(lambda: train(CNN(), X, Y, Seeding(epochs=1)), 2), best_seconds(plain, 2)
    show("Seeding, against a `DataLoader` loop", *np.multiply(times, 1e6 / len(X)), "µs", "3x")


def growing(queue_size, count):
    """With a floor of 0 every feedback leads to an update, in both loops."""
    images = torch.tensor(X[:count]).contiguous()

    def plain():
        model, queue = plain_cnn(), deque()
        optimiser = torch.optim.SGD(model.parameters(), 1e-5)
        for x in images:
            with torch.no_grad():
                queue.append((x, model(x[None]).softmax(1)[0].tolist()))
            if len(queue) > queue_size:
                label = RANDOM.integers(10).item()
                best = max(range(len(queue)), key=lambda place: queue[place][1][label])
                optimiser.zero_grad()
                loss = nn.functional.cross_entropy(
                    model(queue[best][0][None]), torch.tensor([label])
                )
                loss.backward()
                optimiser.step()
                del queue[best]

    def ours():
        evaluate(GrowingClassifier(CNN(), queue_size=queue_size, floor=0), X[:count], Y[:count])

    times = np.multiply([best_seconds(ours, 1), best_seconds(plain, 1)], 1e6 / count)
    show(f"Growing, queue of {queue_size:,}, against a per-sample loop", *times, "µs", "4x")


def longer_streams():
    model, longer = CNN(), 10
    for strategy in (PaperRule(queue_size=100, floor=0), Realign(), SecondOpinion()):
        x, y = (np.concatenate([each[:1500]] * longer) for each in (X, Y))
        times = [
            1e6 * seconds(partial(evaluate, GrowingClassifier(model, strategy), x[:n], y[:n])) / n
            for n in (len(x), len(x) // longer)
        ]
        show(f"{type(strategy).__name__}, 15,000 samples against 1,500", *times, "µs", "1x")


def networks():
    torch.set_num_threads(1)
    with one_core(), threadpool_limits(1):
        seeding()
        growing(100, 2000)
        growing(2000, 6400)
        longer_streams()
