"""The scripted controls that the published agents are compared with."""

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

import dred
from dred.core.playing import play_out
from dred.domains.maze.domain import Maze
from experiments import memory, routes, word_counts
from experiments.language import SafeMove, safe_moves
from experiments.wall_follower import ACTIONS, WallFollower


def levels_of(domain, text, folder):
    (folder / "level.txt").write_text(text.replace(" ", "\n") + "\n")
    return dred.open_dataset(folder / "level.txt", domain).read()


@pytest.mark.parametrize(
    ("maze", "expected"),
    [
        # It enters the dead end on its left, and comes back, before the goal is in view.
        ("########## ##.####### #>......G# ##########", "FLFRRFLFFFFFF"),
        # In the open it goes straight. With the goal in view, it leaves the wall.
        ("######## #......# #.>....# #......# #......# #......# #...G..# ########", "FFFFRFFFFRFF"),
    ],
)
def test_the_wall_follower_takes_the_route_worked_out_on_paper(maze, expected, tmp_path):
    domain, taken = Maze(), []
    level = levels_of(domain, maze, tmp_path)
    played = play_out(
        domain, WallFollower(), level, level.ids, lambda now: taken.append(now.actions[0])
    )
    assert played.solved.all()
    assert "".join(ACTIONS[action] for action in taken) == expected


def test_safe_moves_head_for_the_goal_where_they_can():
    assert safe_moves("Holes: down. Safe: left right up. Goal: down right.") == ["right"]
    assert safe_moves("Holes: down. Safe: left up. Goal: down.") == ["left", "up"]


def test_the_safe_move_rule_chooses_evenly(tmp_path):
    """Down leads to the goal in four moves. Right leads to a dead end, which costs two more."""
    domain = dred.FrozenLake(max_steps=4, shape=(3, 3))
    lakes = levels_of(domain, "SFH FHH FFG", tmp_path)[np.zeros(400, int)]
    played = play_out(domain, SafeMove(domain.spaces), lakes, np.arange(400))
    assert played.solved.mean() == pytest.approx(0.5, abs=0.08)


def test_the_route_control_pays_for_each_four_cells_of_the_route(tmp_path):
    class Student:
        num_envs, simulator = 1, Maze().simulator(1)

        def learn_in(self, simulator, stats):
            self.simulator = simulator

    domain, student = Maze(), Student()
    level = levels_of(domain, "######## #>.....# ######.# ###G...# ########", tmp_path)
    routes.pay_for_routes(student, domain, {"coefficient": 0.1}, tmp_path)

    def paid(actions):
        student.simulator.reset(np.arange(1), level, level.ids)
        steps = [student.simulator.step(np.array([ACTIONS.index(each)])) for each in actions]
        return [step.shaped[0] for step in steps]

    assert paid("FFFFFRFFRF") == [0, 0, 0, 0.1, 0, 0, 0, 0, 0, 0.1]
    assert not any(paid("FFFRRFFF"))


def test_the_route_control_trains_with_no_judge(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr("dred.instructions.training.load_judge")
    data = f"dataset.path={ROOT / 'examples/data/long_mazes.txt'}"
    settings = (
        "domain=maze method=uniform preset=smoke held_out=train reward=instructions threads=1"
    )
    assert "shaped_return" in routes.train([data, *settings.split()]).logs


@pytest.mark.parametrize("telling", [True, False])
def test_word_counts_score_as_far_as_words_tell_the_action(telling, tmp_path, rng):
    actions = rng.integers(1, 5, 1000)
    named = actions if telling else rng.permutation(actions)
    words = np.array(["", "left", "right", "jump", "climb"])[named]
    rows = np.arange(len(actions))
    clips = {"game": rows % 5, "clip": rows, "instruction": words, "actions": actions}
    pd.DataFrame(clips).to_csv(tmp_path / "clips.csv", index=False)
    # A quarter of the other clips have the same action, and a tie counts as half.
    expected = 1 - 1 / 4 / 2 if telling else 0.5
    assert word_counts.row(tmp_path / "clips.csv")["mean_auc"] == pytest.approx(expected, abs=0.05)


def test_only_one_of_the_two_agents_starts_afresh_after_250_steps():
    run = dred.Run(ROOT / "pretrained/vae_dred")
    agents = memory.agents(run)
    for name, is_cleared in (("cleared", True), ("kept", False)):
        policy, view = agents[name].policy, np.ones((1, 26), np.uint8)
        state, states = policy.initial_memory(1), []
        for _ in range(251):
            state = policy.act(view, state, np.zeros(1, np.int64))[1]
            states.append(state.copy())
        assert np.array_equal(states[0], states[250]) == is_cleared
