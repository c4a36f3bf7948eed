import copy

import numpy as np
import pytest
import torch
from torch import nn

from regrow import store
from regrow.data.images import digits
from regrow.feedback.models import seeding
from regrow.feedback.models.cnn import CNN
from regrow.feedback.models.pooled_convolution import pooled_convolution, reference
from regrow.feedback.models.recipe import Seeding
from regrow.reproductions.paper.networks import seed_network


@pytest.mark.parametrize(
    ("side", "inputs", "channels"), [(30, 3, 16), (14, 16, 32), (6, 32, 64), (9, 5, 7)]
)
def test_the_fused_block_agrees_with_autograd(side, inputs, channels):
    torch.manual_seed(0)
    shapes = (3, side, side, inputs), (3, 3, inputs, channels), (channels,)
    arguments = [torch.randn(shape, requires_grad=True) for shape in shapes]
    ours, theirs = pooled_convolution(*arguments), reference(*arguments)
    push = torch.randn_like(ours)
    gradients = [torch.autograd.grad(each, arguments, push) for each in (ours, theirs)]
    torch.testing.assert_close((ours, gradients[0]), (theirs, gradients[1]), atol=2e-4, rtol=1e-4)


def test_training_equals_plain_torch_on_the_papers_architecture(digit_images):
    torch.manual_seed(0)
    ours, layers = CNN(), []
    assert sum(each.numel() for each in ours.parameters()) == 66_314
    for block in ours.blocks:
        layers += [nn.Conv2d(*block.weight.shape[2:], 3), nn.MaxPool2d(2), nn.ReLU()]
        layers[-3].load_state_dict({"weight": block.weight.permute(3, 2, 0, 1), "bias": block.bias})
    convolutions, head = (
        nn.Sequential(*layers),
        copy.deepcopy(nn.Sequential(ours.hidden, nn.ReLU(), ours.output)),
    )

    def plain(images):
        return head(convolutions(images).permute(0, 2, 3, 1).flatten(1))

    x, y = (
        np.random.default_rng(0).normal(size=(20, 3, 32, 32)).astype("f"),
        digit_images[0][1][:20],
    )
    optimiser = torch.optim.SGD(
        [*convolutions.parameters(), *head.parameters()], 0.05, momentum=0.9
    )
    for _ in range(3):
        optimiser.zero_grad()
        nn.functional.cross_entropy(plain(torch.tensor(x)), torch.tensor(y)).backward()
        optimiser.step()
    seeding.train(ours, x, y, Seeding(epochs=3, step=0.05))
    torch.testing.assert_close(ours(torch.tensor(x)), plain(torch.tensor(x)), atol=1e-4, rtol=1e-3)


def test_killed_seeding_resumes_to_the_same_weights(tmp_path, monkeypatch):
    data, saves = digits()[1], []
    settings = dict(seeding=Seeding(epochs=4, step=0.01), seed=0, network=1, device="cpu")
    whole, save = seed_network(data, **settings), store.save

    def die_in_the_third_epoch(*arguments):
        saves.append(1)
        if len(saves) == 3:
            raise KeyboardInterrupt
        save(*arguments)

    monkeypatch.setattr(store, "save", die_in_the_third_epoch)
    with pytest.raises(KeyboardInterrupt):
        seed_network(data, **settings, checkpoint=tmp_path / "checkpoint")
    resumed = seed_network(data, **settings, checkpoint=tmp_path / "checkpoint")
    assert len(saves) == 5
    assert store.digest(resumed) == store.digest(whole)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_seeding_on_a_gpu_is_deterministic():
    settings = dict(seeding=Seeding(epochs=2, step=0.01), seed=0, network=1, device="cuda")
    first, second = (seed_network(digits()[1], **settings) for _ in range(2))
    assert store.digest(first) == store.digest(second)
