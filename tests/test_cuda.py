"""What runs on a GPU gives what it does on a CPU. With no GPU, these are skipped."""

import copy
import io

import numpy as np
import pytest
import torch
import xarray as xr
from torch import nn
from torch.nn import functional as F

from regrow import discovery as d
from regrow import feedback
from regrow.data.images import digits, scaled, shuffled
from regrow.feedback.models import seeding
from regrow.feedback.models.cnn import CNN, batch_norm_cnn
from regrow.feedback.models.recipe import Seeding
from regrow.studies.streams.experiment import seed_model
from regrow.studies.streams.study import StreamStudy
from regrow.studies.tasks.models import ModelExperiment
from regrow.torch import Plastic

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="torch finds no GPU")

EAGER = d.ContinualBackprop(rate=0.02, age=3)
PLUGINS = {
    "tester": dict(method=EAGER),
    "weights": dict(method=d.AdaptableContinualBackprop(rate=0.02, age=3), rule=d.L2Init()),
    "redo": dict(method=d.ReDo(period=5, threshold=0.9), rule=d.WeightClipping()),
    "imprint": dict(method=d.PRR(rate=0.05), generator=d.Imprint(), rule=d.UPGD(noise=0)),
    "copy": dict(method=d.RGT(rate=0.05), generator=d.PerturbedCopy(), rule=d.Regrowth()),
}
STRATEGIES = [
    feedback.PaperRule(queue_size=30, step=1e-3),
    feedback.PseudoLabels(floor=0.4),
    feedback.Realign(),
    feedback.SecondOpinion(filters=16),
    feedback.Committee(),
    feedback.LateLabels(),
    feedback.Replay(memory=50),
    feedback.SimilarSamples(queue_size=30, step=3e-4),
    feedback.AdaptiveBatchNorm(),
    feedback.Tent(),
]


@pytest.fixture(autouse=True)
def deterministic():
    seeding.use_device("cuda")
    yield
    torch.use_deterministic_algorithms(False)


def cnn():
    torch.manual_seed(0)
    convolution = nn.Conv2d(2, 4, 3, bias=False), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(2)
    return nn.Sequential(*convolution, nn.Flatten(), nn.Linear(16, 8), nn.Tanh(), nn.Linear(8, 3))


def train(model, optimiser, steps, kind=None, scaler=None):
    like, scaler = next(model.parameters()), scaler or torch.amp.GradScaler(enabled=False)
    for step in steps:
        random = torch.Generator().manual_seed(step)
        x, y = torch.randn(8, 2, 6, 6, generator=random), torch.randint(3, [8], generator=random)
        optimiser.zero_grad()
        with torch.autocast("cuda", kind, enabled=bool(kind)):
            loss = F.cross_entropy(model(x.to(like)), y.to(like.device))
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
    return {name: each.cpu() for name, each in model.state_dict().items()}


@pytest.mark.parametrize("name", PLUGINS)
@pytest.mark.parametrize("kind", [torch.float32, torch.float64])
@pytest.mark.parametrize("how", [{}, {"fused": True}], ids=["foreach", "fused"])
def test_plastic_agrees_with_the_cpu(name, kind, how):
    found = []
    for model in (cnn().to(device, kind) for device in ("cpu", "cuda")):
        plain = torch.optim.Adam(model.parameters(), 0.01, eps=1e-4, **how)
        optimiser = Plastic(plain, model, **PLUGINS[name])
        found.append(train(model, optimiser, range(30)))
        assert optimiser.diagnostics().replaced.sum() > 0
    torch.testing.assert_close(*found, atol=2e-4, rtol=0)


@pytest.mark.parametrize("rule", [d.UPGD(noise=0.01), d.SelectiveReinitialisation(period=4)])
def test_a_checkpoint_resumes_to_the_same_bits_and_opens_on_a_cpu(rule):
    def start(device):
        model = cnn().to(device)
        return model, Plastic(torch.optim.Adam(model.parameters()), model, method=EAGER, rule=rule)

    def resumed(device):
        model, optimiser = start(device)
        weights, state = torch.load(io.BytesIO(file.getvalue()), "cpu", weights_only=True)
        model.load_state_dict(weights)
        optimiser.load_state_dict(state)
        return train(model, optimiser, range(17, 40))

    (model, optimiser), file = start("cuda"), io.BytesIO()
    torch.save([train(model, optimiser, range(17)), optimiser.state_dict()], file)
    expected = train(model, optimiser, range(17, 40))
    torch.testing.assert_close(resumed("cuda"), expected, atol=0, rtol=0)
    assert all(each.isfinite().all() for each in resumed("cpu").values())


def test_state_follows_a_model_to_the_gpu():
    found = []
    for device in ("cpu", "cuda"):
        model = cnn()
        optimiser = Plastic(torch.optim.SGD(model.parameters(), 0.1), model, **PLUGINS["copy"])
        train(model, optimiser, range(10))
        found.append(train(model.to(device), optimiser, range(10, 30)))
    torch.testing.assert_close(*found, atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", [torch.float16, torch.bfloat16])
def test_mixed_precision_has_the_same_error(kind):
    errors = []
    for own in (None, kind):
        model, scaler = cnn().cuda(), torch.amp.GradScaler(enabled=own == torch.float16)
        plain = torch.optim.Adam(model.parameters())
        optimiser = Plastic(plain, model, method=EAGER, rule=d.Regrowth(), scaler=scaler)
        train(model, optimiser, range(20), own, scaler)
        errors.append(optimiser.state_dict()["plastic"]["error"])
    assert errors[1] == pytest.approx(errors[0], rel=0.05)


def test_cudnns_recurrent_units_are_replaced():
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.memory, self.head = nn.LSTM(6, 8, batch_first=True), nn.Linear(8, 3)

        def forward(self, x):
            return self.head(self.memory(x.flatten(1, 2))[0][:, -1])

    first, found = Recurrent(), []
    for model in (copy.deepcopy(first).to(device) for device in ("cpu", "cuda")):
        optimiser = Plastic(torch.optim.SGD(model.parameters(), 0.1), model, method=EAGER)
        found.append(train(model, optimiser, range(30)))
        assert optimiser.diagnostics().replaced.sum() > 0
    torch.testing.assert_close(*found, atol=1e-4, rtol=0)


def test_a_study_of_models_repeats_itself_and_agrees_with_the_cpu():
    x = np.random.default_rng(0).normal(size=(200, 12))
    task = d.Permuted(x=x, y=x[:, :3].argmax(1), subtasks=3)

    def losses(device):
        experiment = ModelExperiment(seed=0, task=task, device=device, diagnostics=True)
        point = {"model": "mlp", "step": 0.1, "method.name": "ReDo", "rule.name": "Regrowth"}
        return experiment.run([], {"own": experiment.build(point)}, range(2))["loss"].values

    np.testing.assert_array_equal(losses("cuda"), losses("cuda"))
    np.testing.assert_allclose(losses("cuda"), losses("cpu"), rtol=1e-3)


def test_a_study_of_streams_repeats_itself_and_agrees_with_the_cpu():
    study = StreamStudy(name="a", data="paper", model="cnn", strategies="Replay", delays=10)
    sets = [each.isel(sample=slice(300)) for each in reversed(digits())]

    def correct(device):
        experiment = study.experiment(0, device=device)
        weights = seed_model(*sets, experiment=experiment, network=1)
        arms = {cell.name: experiment.build(cell.point(0)) for cell in study.cells()}
        return experiment.run([*sets, weights], arms, range(1, 2)).correct

    xr.testing.assert_equal(first := correct("cuda"), correct("cuda"))
    np.testing.assert_allclose(first.mean("sample"), correct("cpu").mean("sample"), atol=0.08)


@pytest.mark.parametrize("strategy", STRATEGIES, ids=lambda each: type(each).__name__)
def test_a_grower_agrees_with_the_cpu_and_resumes(tmp_path, strategy):
    sets = (shuffled(each, 0) for each in digits())
    first, (x, y) = ((scaled(e.pixels.values), e.label.values.astype(np.int64)) for e in sets)
    needs_norms = isinstance(strategy, feedback.AdaptiveBatchNorm | feedback.Tent)
    torch.manual_seed(0)
    model = (batch_norm_cnn() if needs_norms else CNN()).cuda()
    seeding.train(model, *first, Seeding(epochs=4, step=0.01))

    def grown(grower, part):
        return feedback.evaluate(grower, x[part], y[part], delay=3, finish=False)

    on_gpu, on_cpu = (
        feedback.GrowingClassifier(each, strategy, seeding_data=first)
        for each in (model, copy.deepcopy(model).cpu())
    )
    agree = grown(on_gpu, slice(150)).prediction == grown(on_cpu, slice(150)).prediction
    assert agree.mean() > 0.95
    on_gpu.save(tmp_path / "saved.nc")
    restored = feedback.GrowingClassifier.restore(tmp_path / "saved.nc", model, seeding_data=first)
    xr.testing.assert_identical(grown(restored, slice(150, 220)), grown(on_gpu, slice(150, 220)))
