import copy
import math

import numpy as np
import pytest
import torch
from helpers import ROOM, config, same, student
from torch.nn import functional as F

from dred import CaveEscape
from dred.core.protocols import Spaces
from dred.nn.actor_critic import ActorCritic, Architecture
from dred.nn.distributions import Categorical, Gaussian
from dred.nn.encoders import ConvEncoder, SymbolLinear
from dred.nn.inference import stepper
from dred.nn.kernels.advantages import gae
from dred.nn.ppo import Rollout, policy_loss, value_loss
from dred.nn.recurrent import Recurrent
from dred.students.episode_log import EpisodeLog
from dred.support.errors import DredError

USUAL = {"head_width": 0}
"""The network that `fused_update` fits."""


def test_the_paper_student_has_the_papers_size():
    network = ActorCritic(
        CaveEscape().spaces, Architecture(**config("student/paper")["network"]), 0
    )
    assert sum(p.numel() for p in network.parameters()) == 433_953


def test_gae_by_hand():
    rewards, values = np.array([[0.0], [1.0], [0.0]]), np.array([[0.5], [0.6], [0.2]], np.float32)
    advantages, errors = gae(
        rewards, values, np.array([[False], [True], [False]]), np.float32([0.4]), 0.9, 0.5
    )
    assert errors[:, 0] == pytest.approx([0.04, 0.4, 0.16], abs=1e-6)
    assert advantages[:, 0] == pytest.approx([0.04 + 0.45 * 0.4, 0.4, 0.16], abs=1e-6)


def test_loss_terms_by_hand():
    ratios, advantages = torch.tensor([1.5, 1.5, 0.5, 0.5]), torch.tensor([1.0, -1.0, 2.0, -2.0])
    assert policy_loss(ratios.log(), torch.zeros(4), advantages, 0.2) == pytest.approx(
        -(1.2 - 1.5 + 1.0 - 1.6) / 4
    )
    values, old, targets = torch.tensor([1.0, -1.0]), torch.zeros(2), torch.tensor([1.0, 1.0])
    assert value_loss(values, old, targets, None) == pytest.approx(0.5 * (0 + 4) / 2)
    assert value_loss(values, old, targets, 0.2) == pytest.approx(0.5 * (0.64 + 4) / 2)


def test_whole_loss_by_hand(domain):
    ppo = student(domain, ppo={"entropy_weight": 0.1, "epochs": 1}).ppo
    for parameter in ppo.parameters:  # a uniform policy, and values of 0
        parameter.data.zero_()

    def row(*values):
        return np.array([values], np.float32)

    old = (
        np.log(row(1 / 6, 1 / 3)),
        row(0, 0),
        row(3, 1),
    )  # ratios 2 and 1; advantages become 1 and -1
    rollout = Rollout(
        ppo.network.initial_memory(2),
        np.ones((1, 2, 26), np.uint8),
        np.ones((1, 2), bool),
        np.zeros((1, 2), int),
        *old,
    )
    found = ppo.update(rollout, 0.0, np.random.default_rng(0))
    assert found["loss"] == pytest.approx(
        -(1.2 - 1) / 2 + 0.5 * 0.5 * (9 + 1) / 2 - 0.1 * math.log(3), abs=1e-4
    )


def assert_same_gradients(tuned, plain, inputs):
    torch.testing.assert_close(tuned, plain, atol=2e-5, rtol=1e-4)
    direction = torch.randn_like(plain)
    found, expected = (
        torch.autograd.grad((out * direction).sum(), inputs) for out in (tuned, plain)
    )
    torch.testing.assert_close(found, expected, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("kind", ["lstm", "gru"])
@pytest.mark.parametrize(("rows", "hidden", "scale"), [(1, 16, 1), (7, 48, 1), (53, 32, 30)])
def test_fused_core_equals_torchs_cell(rng, kind, rows, hidden, scale):
    torch.manual_seed(0)
    core = Recurrent(kind, 5, hidden)
    for bias in (core.cell.bias_ih, core.cell.bias_hh):
        bias.data.normal_()
    inputs = (scale * torch.randn(20, 5)).requires_grad_()
    given = (
        inputs,
        rng.integers(0, 20, (9, rows)),
        rng.random((9, rows)) < 0.25,
        torch.randn(rows, core.memory_size),
    )
    assert core.fused
    assert_same_gradients(
        core(*given) / scale, core.plain(*given) / scale, [inputs, *core.parameters()]
    )


@pytest.mark.parametrize("width", [5, 32])
def test_symbol_layer_equals_one_hot_linear(rng, width):
    layer = SymbolLinear((6, 6, 4), width)
    symbols = rng.integers(0, (6, 6, 4), (40, 3)).astype(np.uint8)
    assert_same_gradients(layer(symbols), layer.plain(symbols), list(layer.parameters()))


def test_conv_encoder_equals_conv2d(domain, rng):
    encoder = ConvEncoder(domain.spaces)
    seen = rng.integers(0, domain.spaces.symbols, (9, 26)).astype(np.uint8)
    picture = (
        torch.tensor(domain.spaces.palette[seen[:, :25]].reshape(9, 5, 5, 3))
        .float()
        .permute(0, 3, 1, 2)
    )
    direction = F.linear(
        F.one_hot(torch.tensor(seen[:, 25]).long(), 4).float(),
        encoder.extra.weight,
        encoder.extra.bias,
    )
    plain = torch.cat([encoder.conv(picture).relu().permute(0, 2, 3, 1).flatten(1), direction], 1)
    assert_same_gradients(encoder(seen), plain, list(encoder.parameters()))


@pytest.mark.parametrize(
    ("continuous", "shape"),
    [
        (False, ("conv", "lstm", 256, 32)),
        (False, ("dense", "gru", 32, 0, 20)),
        (True, ("dense", "lstm", 16, 7)),
    ],
)
def test_packed_step_equals_torch_at_any_batch_size(domain, rng, continuous, shape):
    network = ActorCritic(
        Spaces(26, 2, True) if continuous else domain.spaces, Architecture(*shape), 0
    )
    seen = rng.integers(0, 4, (50, 26)).astype(np.float32 if continuous else np.uint8)
    memory = rng.standard_normal(network.initial_memory(50).shape, np.float32)
    whole = stepper(network)(seen, memory)
    torch.testing.assert_close(whole, network.step(seen, memory), atol=1e-5, rtol=1e-4)
    assert same(stepper(network)(seen[7:8], memory[7:8]), [part[7:8] for part in whole])
    assert same(stepper(network, threads=3)(seen, memory), whole)


@pytest.mark.parametrize("network", [{"core": "lstm"}, {"core": "gru"}, {"hidden": 10}])
def test_the_update_sees_the_policy_that_collected(caves, network):
    learner = student(CaveEscape(max_steps=7), network=network)
    for _ in range(2):
        learner.collect(lambda n: caves[:n], ())
    rollout = learner.rollout
    outputs, values = learner.network(rollout.observations, rollout.starts, rollout.memory)
    log_probs, _ = learner.network.distribution.judge(
        outputs, torch.tensor(rollout.actions).flatten()
    )
    assert rollout.starts[1:].any()
    assert rollout.memory.any()
    assert np.allclose(log_probs.detach(), rollout.log_probs.ravel(), atol=1e-5)
    assert np.allclose(values.detach(), rollout.values.ravel(), atol=1e-5)


@pytest.mark.parametrize("clip_value", [False, True])
def test_fused_gradient_equals_the_plain_one(domain, caves, rng, clip_value):
    settings = {"clip_value": clip_value, "entropy_weight": 0.3}
    learner = student(domain, network=USUAL | {"width": 21}, ppo=settings)
    learner.collect(lambda n: caves[:n], ())
    ppo, rows = learner.ppo, np.array([5, 0, 3])
    for parameter in ppo.parameters:  # far enough from the rollout's policy for both clips to act
        parameter.data.add_(torch.tensor(rng.normal(0, 0.2, parameter.shape)))
    normalised = rng.standard_normal((16, 8), np.float32)
    rollout = learner.rollout._replace(advantages=normalised[::-1].copy())
    assert ppo._problem(rollout, normalised)
    plain = ppo.losses(rollout, normalised, rows)
    expected = [plain.double(), *torch.autograd.grad(plain[0], ppo.parameters)]
    torch.testing.assert_close(
        ppo._gradients(rollout, normalised, 3, rows), expected, atol=1e-5, rtol=1e-4
    )


@pytest.mark.parametrize("most", [1e-3, 100])
def test_fused_update_equals_plain_torch(domain, caves, monkeypatch, most):
    settings = {"epochs": 2, "minibatches": 3, "lr": 0.01, "max_grad_norm": most}
    learners = fused, plain = [student(domain, network=USUAL, ppo=settings) for _ in range(2)]
    for learner in learners:
        learner.collect(lambda n: caves[:n], ())
    fused.ppo._descend = None
    found = fused.update(0.0)
    monkeypatch.setattr(Recurrent, "fused", False)
    assert found == pytest.approx(plain.update(0.0), abs=1e-5)
    torch.testing.assert_close(*(one.ppo.state_dict() for one in learners), atol=1e-5, rtol=1e-3)


def test_a_fused_update_that_is_not_finite_moves_no_weight(domain, caves):
    learner = student(domain, network=USUAL)
    learner.collect(lambda n: caves[:n], ())
    before = copy.deepcopy(learner.weights())
    learner.rollout.advantages[0, 0] = np.nan
    with pytest.raises(DredError, match="gradient is not finite"):
        learner.update(0.0)
    assert same(learner.weights(), before)


@pytest.mark.parametrize("network", [USUAL, {"encoder": "conv"}, {"core": "gru"}])
def test_bfloat16_is_near_float32_and_learns_from_the_policy_that_acted(domain, caves, network):
    learners = [student(domain, network=network, precision=p) for p in ("float32", "bfloat16")]
    mixed = learners[1]
    mixed.collect(lambda n: caves[:n], ())
    rollout = mixed.rollout
    values = mixed.network(rollout.observations, rollout.starts, rollout.memory)[1]
    assert np.allclose(values.detach(), rollout.values.ravel(), atol=1e-6)
    exact, near = (
        one.ppo._gradients(rollout, rollout.advantages, 8, np.arange(8)) for one in learners
    )
    errors = [(a - b).norm() / a.norm() for a, b in zip(exact, near, strict=True)]
    assert 1e-4 < max(errors) < 0.05


@pytest.mark.parametrize(("then", "now"), [("float32", "auto"), ("bfloat16", "float32")])
def test_a_state_goes_on_in_the_precision_that_it_began_with(domain, caves, then, now):
    learners = first, resumed = [student(domain, network=USUAL, precision=p) for p in (then, now)]
    resumed.load_state_dict(first.state_dict())
    for learner in learners:
        learner.collect(lambda n: caves[:n], ())
        learner.update(0.0)
    assert same(first.weights(), resumed.weights())


@pytest.mark.parametrize(("scale", "deviation"), [(True, 1), (False, 0.01)])
def test_advantages_are_centred_and_may_keep_their_scale(domain, caves, rng, scale, deviation):
    learner, seen = student(domain, ppo={"scale_advantages": scale}), []
    learner.collect(lambda n: caves[:n], ())
    learner.ppo._descend = lambda _, advantages, *__: seen.append(advantages) or [0] * 5
    advantages = np.tile(np.float32([0.49, 0.51]), (16, 4))
    learner.ppo.update(learner.rollout._replace(advantages=advantages), 0, rng)
    assert seen[0][0, :2] == pytest.approx([-deviation, deviation], rel=0.01)


@pytest.mark.parametrize("network", [USUAL, {}])
def test_threads_change_only_the_rounding(domain, caves, network):
    learners = [
        student(domain, network=network, num_envs=33, threads=threads, ppo={"epochs": 1})
        for threads in (1, 2)
    ]
    for learner in learners:
        learner.collect(lambda n: caves[:n], ())
        learner.update(0.0)
    torch.testing.assert_close(
        *(learner.ppo.optimiser.held for learner in learners), atol=1e-7, rtol=1e-3
    )


def test_overlapping_threads_measure_the_update_before(domain, caves):
    found = []
    for threads in (1, 2):
        learner = student(domain, network=USUAL, overlap=True, threads=threads)
        for _ in range(2):
            learner.collect(lambda n: caves[:n], ())
            found.append(learner.update(0.0))
    first, _, nothing_yet, late = found
    assert list(nothing_yet) == list(first)
    assert np.isnan(list(nothing_yet.values())).all()
    assert late == pytest.approx(first, abs=1e-5)


def test_distributions_equal_torchs(rng):
    outputs, seeds = np.tile(np.float32([0.3, -1, 0.5, -0.2]), (20_000, 1)), np.arange(20_000)
    tensor = torch.tensor(outputs)
    normal = torch.distributions.Independent(
        torch.distributions.Normal(tensor[:, :2], tensor[:, 2:].exp()), 1
    )
    for ours, theirs in (
        (Categorical(), torch.distributions.Categorical(logits=tensor)),
        (Gaussian(), normal),
    ):
        actions, log_probs = map(torch.tensor, ours.sample(outputs, seeds))
        torch.testing.assert_close(
            ours.judge(tensor, actions), (theirs.log_prob(actions), theirs.entropy())
        )
        torch.testing.assert_close(log_probs, theirs.log_prob(actions))
        assert -log_probs.mean() == pytest.approx(theirs.entropy()[0].item(), abs=0.02)


def test_policy_signals_by_hand():
    found = [
        Categorical().signal(name, np.log([[0.25, 0.5, 0.25]]))[0]
        for name in ("entropy", "confidence", "margin")
    ]
    assert found == pytest.approx([1.5 * math.log(2) / math.log(3), 0.5, 0.25])


def test_an_episode_is_carried_across_rollouts():
    log, ids = EpisodeLog(2), np.array([[7, 8], [7, 9]])

    def add(ended, rewards, signal):
        return log.add(
            ids,
            np.array(rewards, float),
            np.array(ended, bool),
            np.array(rewards) > 0,
            {"x": np.array(signal, float)},
        )

    first = add([[0, 1], [0, 0]], [[0, 0], [0, 0]], [[1, 10], [2, 20]])
    assert (first.level_ids.tolist(), first.signals["x"].tolist()) == ([8], [10])
    second = add([[1, 0], [0, 1]], [[0.5, 0], [0, 0]], [[6, 30], [9, 40]])
    assert (second.level_ids.tolist(), second.lengths.tolist()) == ([7, 9], [3, 3])
    assert (second.returns.tolist(), second.solved.tolist()) == ([0.5, 0], [True, False])
    assert second.mean_over_steps(second.signals["x"]).tolist() == [3, 30]


@pytest.mark.parametrize("bootstrap", [False, True])
def test_time_limit_bootstraps_only_if_asked(rng, bootstrap):
    domain = CaveEscape(max_steps=2)
    level = domain.parse("#####\n#S#G#\n#####\n")
    learner = student(
        domain, rollout_steps=3, bootstrap_time_limit=bootstrap, network={"head_width": 0}
    )
    learner.network.critic.weight.data.zero_()
    learner.network.critic.bias.data.fill_(1)
    last = -0.005 if bootstrap else -1
    expected = [-0.005 + 0.995 * 0.95 * last, last]
    collected = learner.collect(level.repeat, ["advantage"])
    assert learner.rollout.advantages[:, 0] == pytest.approx([*expected, -0.005], abs=1e-6)
    assert collected.returns.tolist() == [0] * 8
    assert learner.score(level, ["advantage"]).signals["advantage"] == pytest.approx(
        expected, abs=1e-6
    )


def test_scoring_changes_no_weight_and_runs_no_backward_pass(domain, caves, monkeypatch):
    learner = student(domain)
    learner.collect(lambda n: caves[:n], ())
    before = copy.deepcopy(learner.state_dict())
    monkeypatch.setattr(torch.autograd, "grad", None)
    monkeypatch.setattr(torch.autograd, "backward", None)
    scored = learner.score(caves, learner.provides)
    assert np.array_equal(scored.level_ids, caves.ids)
    assert {len(signal) for signal in scored.signals.values()} == {scored.lengths.sum()}
    assert same(learner.state_dict() | {"rng": None}, before | {"rng": None})


def test_a_forgetful_policy_starts_afresh_after_its_span(domain, rng):
    plain, forgetful = (student(domain, forget_every=span).policy() for span in (None, 3))
    memory, seeds = forgetful.initial_memory(4), np.arange(4)
    for step, views in enumerate(rng.integers(0, 4, (8, 4, 26), np.uint8)):
        if step % 3 == 0:
            fresh = plain.initial_memory(4)
        actions, memory = forgetful.act(views, memory, seeds + step)
        expected, fresh = plain.act(views, fresh, seeds + step)
        assert np.array_equal(actions, expected)
        assert np.array_equal(forgetful.representation(memory), plain.representation(fresh))


def test_the_student_learns(domain):
    level = domain.parse(ROOM)
    learner = student(domain, num_envs=64, ppo={"lr": 0.01, "epochs": 2})
    before = learner.score(level.repeat(200), ()).solved.mean()
    for _ in range(40):
        learner.collect(level.repeat, ())
        learner.update(0.0)
    assert before < 0.3 < 0.9 < learner.score(level.repeat(200), ()).solved.mean()
