"""The path that a GPU takes, run on CPU tensors, and on a GPU where there is one."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import DEVICES, same, student

from dred import CaveEscape, Levels
from dred.data.runs import RunFolder
from dred.nn.recurrent import Recurrent
from dred.students.tensor_rollout import Carry, roll_out


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("view", "see_through"), [(5, True), (7, False)])
def test_tensor_rules_equal_the_numba_simulator(rng, caves, device, view, see_through):
    domain = CaveEscape(view, see_through, max_steps=60)
    levels = Levels.concatenate([caves, domain.sized((5, 7)).random_levels(32, rng)])
    simulator, rules = domain.simulator(96), domain.tensor_rules(device)
    simulator.reset(np.arange(96), levels, np.arange(96))
    state = {
        name: torch.tensor(array, device=device) for name, array in simulator.state_dict().items()
    }
    for actions in rng.choice([0, 1, 2, 2, 5], (62, 96)):
        assert np.array_equal(rules.observe(state).cpu(), simulator.observe())
        found = [part.cpu() for part in rules.step(state, torch.tensor(actions, device=device))]
        assert np.allclose(found, simulator.step(actions)[:4], rtol=0, atol=1e-12)
    assert same({name: held.cpu() for name, held in state.items()}, simulator.state_dict())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("encoder", ["dense", "conv"])
def test_a_tensor_rollout_equals_the_usual_one(caves, device, encoder):
    domain = CaveEscape(deterministic_start_state=True, max_steps=5)
    settings = {"network": {"encoder": encoder}, "bootstrap_time_limit": True}
    usual, tensors = student(domain, **settings), student(domain, device=device, **settings)
    tensors.rules = domain.tensor_rules(device)
    for _ in range(2):
        tensors.rng.bit_generator.state = usual.rng.bit_generator.state
        expected, found = (
            learner.collect(caves[3].repeat, ["advantage"]) for learner in (usual, tensors)
        )
        torch.testing.assert_close(
            tuple(tensors.rollout), tuple(usual.rollout), atol=1e-4, rtol=1e-4
        )
        assert same([found.level_ids, found.lengths], [expected.level_ids, expected.lengths])
    assert tensors.update(0.0) == pytest.approx(usual.update(0.0), abs=1e-3)


def test_episodes_take_the_drawn_levels_in_turn(caves):
    domain = CaveEscape(max_steps=4)
    learner = student(domain, num_envs=2, rollout_steps=8)
    learner.rules, learner.draws = domain.tensor_rules("cpu"), 3
    assert np.array_equal(
        learner.collect(lambda n: caves[:n], ()).level_ids, caves.ids[[0, 2, 1, 0]]
    )
    assert learner.draws == 4


def test_a_rollout_never_reads_a_value_back(caves):
    """Meta tensors have no values, so anything that would wait for a GPU fails on them."""
    domain = CaveEscape(3, see_through_walls=False)
    network = student(domain, network={"encoder": "conv"}).network.to("meta")
    simulator = domain.simulator(64)
    simulator.reset(np.arange(64), caves, np.arange(64))
    state = {
        k: torch.tensor(v).to("meta")
        for k, v in (simulator.state_dict() | {"level_ids": caves.ids}).items()
    }
    carry = Carry(
        state, torch.empty(64, 32, device="meta"), torch.empty(64, dtype=bool, device="meta")
    )
    _, columns = roll_out(
        network, domain.tensor_rules("meta"), carry, state, torch.empty(2, 64, device="meta"), 0.9
    )
    assert {(column.device.type, column.shape[:2]) for column in columns} == {("meta", (2, 64))}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("kind", ["lstm", "gru"])
def test_packed_episodes_equal_a_loop_over_the_steps(rng, device, kind):
    core = Recurrent(kind, 5, 8).double().to(device)
    inputs = torch.tensor(rng.normal(size=(20, 5)), device=device, requires_grad=True)
    memory = torch.tensor(rng.normal(size=(6, core.memory_size)), device=device)
    given = inputs, rng.integers(0, 20, (9, 6)), rng.random((9, 6)) < 0.25, memory
    slopes = torch.tensor(rng.normal(size=(54, 8)), device=device)
    found, expected = (
        [out, *torch.autograd.grad(out, [inputs, *core.parameters()], slopes)]
        for out in (core.by_episode(*given), core.plain(*given))
    )
    torch.testing.assert_close(found, expected)


@pytest.mark.skipif("cuda" not in DEVICES, reason="there is no GPU")
@pytest.mark.parametrize(
    "line", ["method=vae_dred", "method=paired", "domain=key_door", "domain=boids", "domain=gym"]
)
def test_a_run_on_cuda_resumes_and_is_tested_on_the_cpu(cli, line):
    line += " domain.env=CartPole-v1 method=plr" * ("gym" in line)
    cli(f"train {line} device=cuda xpid=run")
    meta = RunFolder(Path("runs/run")).meta()
    assert meta["device"] == "cuda"
    Path("runs/run/meta.json").write_text(json.dumps(meta | {"finished": False}))
    cli(f"train {line} device=cuda xpid=run")
    assert "Resuming" in cli.err
    assert "test" in cli("eval datasets=test")
