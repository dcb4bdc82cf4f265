"""The real mjlab, under its own training script. `make test-mjlab` installs it."""

import re
import sys
from collections import Counter
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import ROOT

from dred import Curriculum, DredError

pytest.importorskip("mjlab", reason="make test-mjlab runs these")

from mjlab.envs import ManagerBasedRlEnv
from mjlab.rl import RslRlVecEnvWrapper
from mjlab.tasks import registry
from mjlab.tasks.velocity.mdp import UniformVelocityCommand
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dred.integrations.mjlab import add_curriculum, curriculum_of

GO1, FLAT = (f"Mjlab-Velocity-{ground}-Unitree-Go1" for ground in ("Rough", "Flat"))
SLOTS, AXES = 16, ("lin_vel_x", "lin_vel_y", "ang_vel_z")
PAGE = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/robots.md").read_text("utf-8"))
SCRIPT, FRICTION, ISAAC = PAGE[2:]
SHORT = (
    f"--gpu-ids None --env.scene.num-envs {SLOTS} --env.episode-length-s 0.3 "
    "--env.commands.twist.resampling-time-range (0.06,0.1) --agent.logger tensorboard "
    "--env.scene.terrain.terrain-generator.sub-terrains.pyramid-stairs.proportion 0"
)


def in_simulator(env):
    """What each slot is playing."""
    terrain, robot = env.scene.terrain, env.scene["robot"]
    tiles = terrain.terrain_origins[..., :2]
    nearest = torch.cdist(robot.data.root_link_pos_w[:, :2], tiles.flatten(0, 1)).argmin(1)
    rows, columns = np.divmod(nearest.numpy(), tiles.shape[1])
    assert rows.tolist() == terrain.terrain_levels.tolist()
    assert columns.tolist() == terrain.terrain_types.tolist()
    types = np.array(list(terrain.cfg.terrain_generator.sub_terrains))[columns]
    friction = env.sim.model.geom_friction[:, robot.indexing.geom_ids[-1], 0]
    commands = env.command_manager.get_command("twist").T.tolist()
    return list(zip(rows.tolist(), types.tolist(), *commands, friction.tolist(), strict=True))


def as_played(item):
    numbers = np.float32([item.get(name, 0) for name in (*AXES, "friction")])
    return item["terrain_row"], item["terrain_type"], *numbers.tolist()


def train(folder, options):
    """Run the page's script, and keep books of our own from outside the environment."""
    run = SimpleNamespace(played=[], told=[], timers=0, first_state=None, env=None)
    items, returns, lengths = {}, torch.zeros(SLOTS), torch.zeros(SLOTS, dtype=torch.long)
    step, sample, report = ManagerBasedRlEnv.step, Curriculum.sample, Curriculum.report

    def stepping(env, actions):
        run.env, before = env, in_simulator(env)
        run.first_state = run.first_state or curriculum_of(env).state_dict()
        result = _, rewards, fell, timed_out, _ = step(env, actions)
        after, ended = in_simulator(env), fell | timed_out
        returns.add_(rewards), lengths.add_(1)
        for slot in range(SLOTS):
            if ended[slot]:
                run.played.append((before[slot], float(returns[slot]), int(lengths[slot])))
            else:
                assert after[slot] == before[slot]
        returns[ended], lengths[ended] = 0, 0
        run.timers += int((env.command_manager.get_term("twist").command_counter > 1).sum())
        return result

    def sampling(curriculum, n):
        levels = sample(curriculum, n)
        items.update(zip(levels.ids.tolist(), levels.items, strict=True))
        return levels

    def reporting(curriculum, ids, returns, lengths):
        report(curriculum, ids, returns=returns, lengths=lengths)
        levels = [as_played(items[level]) for level in ids.tolist()]
        run.told += zip(levels, returns.tolist(), lengths.tolist(), strict=True)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ManagerBasedRlEnv, "step", stepping)
        patch.setattr(Curriculum, "sample", sampling)
        patch.setattr(Curriculum, "report", reporting)
        patch.setattr(registry, "_REGISTRY", dict(registry._REGISTRY))
        patch.setattr(sys, "argv", ["train", "Slippery-Go1", *SHORT.split(), *options.split()])
        patch.chdir(folder)
        exec(SCRIPT.replace("main()", FRICTION + "main()"), {})
    return run


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mjlab")


@pytest.fixture(scope="module")
def first(folder):
    run = train(folder, "--agent.max-iterations 5")
    run.state, (run.logs,) = curriculum_of(run.env).state_dict(), folder.glob("logs/*/*/*")
    return run


def test_the_reports_are_what_the_simulator_played(first):
    assert first.told == first.played
    assert len(first.played) > 100
    assert first.timers > 1000
    assert min(length for *_, length in first.played[:SLOTS]) < 15  # cut short by the runner
    rows, types, forwards, *_ = zip(*(level for level, *_ in first.played), strict=True)
    assert (len(set(rows)), len(set(types))) == (10, 6)
    assert "pyramid_stairs" not in types
    assert -2 <= min(forwards) < -1.5 < 2 < max(forwards) <= 3  # the last stage's range
    assert 0.05 < Counter(forwards)[0] / len(forwards) < 0.15


def test_the_figures_are_in_the_logs(first):
    logs = EventAccumulator(str(first.logs)).Reload()
    names = {tag.removeprefix("Curriculum/") for tag in logs.Tags()["scalars"]}
    assert {"dred/terrain_row", "dred/mean_return", "dred/nan_episodes"} <= names
    assert not any(name.startswith(("terrain_levels", "command_vel")) for name in names)
    episodes = [event.value for event in logs.Scalars("Curriculum/dred/episodes")]
    assert episodes[0] < 64 < episodes[-1] <= len(first.played)


def test_a_resumed_run_has_the_curriculum_that_it_had(first, folder):
    resumed = train(folder, "--agent.max-iterations 2 --agent.resume True")
    assert resumed.first_state == first.state != first.first_state
    assert len(resumed.told) == len(resumed.played) - SLOTS > SLOTS  # but those begun before
    assert not Counter(resumed.told) - Counter(resumed.played)


def test_robots_that_something_moves_off_their_terrain_are_noticed(first):
    env = first.env
    with torch.inference_mode():
        env.reset()
        env.scene.terrain.randomize_env_origins(torch.arange(SLOTS))
        env.curriculum_manager.get_term_cfg("dred").func._steps = 0  # as before the first step
        with pytest.raises(DredError, match="off their levels' terrain"):
            env.step(torch.zeros(SLOTS, env.action_manager.total_action_dim))


def test_the_term_for_isaac_lab_sets_rows_and_reports(first):
    names, env, ids = {}, first.env, torch.tensor([3, 5])
    exec(f"import dred\n{ISAAC}", names)
    with torch.inference_mode():
        env.episode_length_buf[ids] = 7
        for _ in range(2):
            names["terrain_levels"](env, ids)
    terrain = env.scene.terrain
    origins = terrain.terrain_origins[terrain.terrain_levels, terrain.terrain_types]
    assert torch.equal(terrain.env_origins, origins)
    assert names["rows"].steps == 14


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_REGISTRY", dict(registry._REGISTRY))


def test_flat_ground_trains_from_a_stock_checkpoint_and_plays(own_registry, tmp_path, capsys):
    def runner(task, play=False):
        env = RslRlVecEnvWrapper(ManagerBasedRlEnv(registry.load_env_cfg(task, play), "cpu"))
        settings = asdict(registry.load_rl_cfg(task)) | {"upload_model": False}
        return registry.load_runner_cls(task)(env, settings)

    task, path = add_curriculum(FLAT, method="dr"), str(tmp_path / "model.pt")
    playing, training = runner(task, play=True), runner(task)
    assert curriculum_of(training.env).method == "dr"
    assert curriculum_of(training.env).space.names == ["command", *AXES]
    with pytest.raises(DredError, match="not of a task that add_curriculum made"):
        curriculum_of(playing.env)
    playing.save(path)
    training.load(path)
    assert "holds no curriculum" in capsys.readouterr().err
    training.save(path)
    assert "dred" in playing.load(path, load_cfg={"actor": True})

    shares = {"command": {"stand": 1, "move": 3}}
    other = runner(add_curriculum(FLAT, name="Other", shares=shares))
    other.load(path)
    assert re.search("a new curriculum begins.*differs in method", capsys.readouterr().err)
    drawn = Counter(item["command"] for item in curriculum_of(other.env).sample(400).items)
    assert drawn["stand"] == pytest.approx(100, abs=2)

    training.env.unwrapped.command_manager.get_command("twist")[:] = 9
    with pytest.raises(DredError, match="changes commands"):
        training.env.step(torch.zeros(1, training.env.num_actions))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"task": GO1[:-1]}, f"did you mean {GO1}"),
        ({"task": "Mjlab-Cartpole-Balance"}, "0 velocity commands"),
        ({"task": GO1, "name": FLAT}, "already"),
        ({"task": GO1, "parameters": {"mass": (1, 2)}}, "needs apply="),
    ],
)
def test_bad_arguments_are_refused(own_registry, arguments, cause):
    with pytest.raises(DredError, match=cause):
        add_curriculum(**arguments)


def test_a_version_with_other_hooks_is_refused(own_registry, monkeypatch):
    monkeypatch.delattr(UniformVelocityCommand, "_resample_command")
    monkeypatch.delattr(UniformVelocityCommand.__base__, "_resample_command")
    with pytest.raises(DredError, match=r"^mjlab [\d.]+ has no _resample_command: dred works"):
        add_curriculum(GO1)
    assert f"{GO1}-Dred" not in registry.list_tasks()
