import json
import re
import subprocess
import sys
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import ROOT
from recorded import Timers

from dred import Choice, Curriculum, DredError, Parameters, Space
from dred.integrations import CurriculumSlots, CurriculumVectorEnv

SPACE = Parameters(
    {"speed": (0, 3), "row": range(2, 9), "ground": Choice("ice", "sand", "mud"), "wet": bool}
)
ALL = np.arange(8)


def slots_of(method="frontier", count=8, **settings):
    return CurriculumSlots(Curriculum(SPACE, method, **settings), count)


def listen(curriculum):
    """The levels that it hands out by id, and the episodes that it is told of."""
    items, told, sample, report = {}, [], curriculum.sample, curriculum.report

    def sampling(n):
        levels = sample(n)
        items.update(zip(levels.ids.tolist(), levels.items, strict=True))
        return levels

    def reporting(ids, returns, lengths):
        report(ids, returns=returns, lengths=lengths)
        told.extend(zip(ids.tolist(), returns.tolist(), lengths.tolist(), strict=True))

    curriculum.sample, curriculum.report = sampling, reporting
    return items, told


def play(slots, speeds, steps, seed=0, kind=np.asarray):
    """Reset some slots at each step. Gives each episode's speed, return and length."""
    rng, played = np.random.default_rng(seed), []
    for _ in range(steps):
        ended = rng.permutation(len(speeds))[: rng.integers(5)]
        returns, lengths = np.round(-speeds[ended]), rng.integers(1, 50, len(ended))
        played += zip(speeds[ended].tolist(), returns.tolist(), lengths.tolist(), strict=True)
        speeds[ended] = slots.reset(kind(ended), kind(returns), kind(lengths))["speed"].tolist()
    return played


@pytest.mark.parametrize("kind", [np.asarray, torch.as_tensor])
def test_each_episode_is_reported_on_the_level_that_its_slot_had(kind):
    slots = slots_of()
    items, told = listen(slots.curriculum)
    speeds = np.array(slots.reset(kind(ALL))["speed"].tolist())
    assert not told
    played = play(slots, speeds, 100, kind=kind)
    heard = [(items[level]["speed"], *result) for level, *result in told]
    assert len(played) > 150
    np.testing.assert_allclose(heard, played, rtol=1e-6)
    assert slots.curriculum.steps == sum(length for *_, length in played)


@pytest.mark.parametrize(
    ("env_ids", "types"),
    [
        (ALL, [np.float64, np.int64, np.int64, bool]),
        (ALL.tolist(), [np.float64, np.int64, np.int64, bool]),
        (slice(None), [np.float64, np.int64, np.int64, bool]),
        (ALL[:0], [np.float64, np.int64, np.int64, bool]),
        (torch.arange(8, dtype=torch.int32), [torch.float32, torch.int64, torch.int64, torch.bool]),
        (torch.arange(8) > 2, [torch.float32, torch.int64, torch.int64, torch.bool]),
        (torch.arange(0), [torch.float32, torch.int64, torch.int64, torch.bool]),
    ],
)
def test_levels_are_arrays_like_the_ids(env_ids, types):
    slots = slots_of()
    items, _ = listen(slots.curriculum)
    levels = slots.reset(env_ids)
    assert [column.dtype for column in levels.values()] == types
    drawn = [items[level] for level in slots.ids[env_ids].tolist()]
    assert levels["speed"].tolist() == pytest.approx([item["speed"] for item in drawn])
    assert levels["row"].tolist() == [item["row"] for item in drawn]
    assert levels["wet"].tolist() == [item["wet"] for item in drawn]
    names = [("ice", "sand", "mud")[position] for position in levels["ground"]]
    assert names == [item["ground"] for item in drawn]


@pytest.mark.parametrize("env_ids", [[0, 1], slice(2)])
def test_levels_are_like_the_returns_where_the_ids_are_no_array(env_ids):
    assert slots_of().reset(env_ids, torch.zeros(2))["speed"].dtype == torch.float32


def test_a_parameter_of_another_branch_is_zero():
    gaits = {"stand": {}, "hop": {"pace": range(1, 4), "leg": bool}, "run": {"pace": (4, 5)}}
    slots = CurriculumSlots(Curriculum(Parameters({"gait": Choice(gaits)}), "dr"), 30)
    items, _ = listen(slots.curriculum)
    levels = slots.reset(np.arange(30))
    assert set(levels["gait"]) == {0, 1, 2}
    for name in ("pace", "leg"):
        assert levels[name].tolist() == [items[level].get(name, 0) for level in slots.ids.tolist()]


def test_levels_go_to_the_device_of_the_ids():
    class Elsewhere(torch.Tensor):
        device = torch.device("meta")

    levels = slots_of().reset(torch.arange(8).as_subclass(Elsewhere))
    assert {column.device.type for column in levels.values()} == {"meta"}


def test_a_list_gives_positions_and_another_space_its_items():
    slots = CurriculumSlots(Curriculum(levels=list("abcdef"), method="plr"), 8)
    index = slots.reset(ALL)["index"]
    slots.reset(ALL, solved=index % 2)
    table = slots.curriculum.table()
    assert table["visits"].tolist() == np.bincount(index, minlength=6).tolist()
    assert slots.figures()["solved_rate"] == np.mean(index % 2)
    words = CurriculumSlots(Curriculum(Space(sample=lambda rng: "up"), "dr"), 8)
    assert words.reset([1, 2]) == {"items": ["up", "up"]}


def test_a_first_reset_and_an_episode_of_no_steps_report_nothing():
    slots = slots_of()
    _, told = listen(slots.curriculum)
    slots.reset([0, 1], returns=[5, 5], lengths=[9, 9])
    second = int(slots.ids[1])
    slots.reset([0, 1, 2], returns=[0, 2.5, 7], lengths=[0, 3, 4])
    assert told == [(second, 2.5, 3)]


def test_returns_that_are_no_numbers_are_left_out_and_counted(capsys):
    slots = slots_of()
    slots.reset(ALL)
    assert slots.figures()["nan_episodes"] == 0
    returns = torch.tensor([1, np.nan, 3, -np.inf, 5, 1e35, 7, 9])
    for _ in range(20):
        slots.reset(ALL, returns, 1 + ALL)
    assert slots.curriculum.steps == 20 * (1 + 3 + 5 + 7 + 8)
    figures = slots.curriculum.figures()
    assert (figures["nan_episodes"], figures["mean_return"]) == (60, 5)
    assert "NaN" not in capsys.readouterr().err
    for _ in range(20):  # though they stay fewer than half of all
        slots.reset(ALL, np.where(ALL < 5, np.nan, 1.5), 1 + ALL)
    assert capsys.readouterr().err.count("most of the latest episodes had a return of NaN") == 1


def test_a_wrapper_leaves_them_out_too():
    class Exploding(Timers):
        def step(self, actions):
            seen, reward, *rest = super().step(actions)
            return seen, np.where(ALL == 0, np.nan, reward), *rest

    curriculum, inner = Curriculum(levels=[{"duration": 3}], method="plr"), Exploding(8, "SameStep")
    envs = CurriculumVectorEnv(inner, curriculum, inner.give)
    envs.reset()
    for _ in range(6):
        envs.step(None)
    assert (curriculum.steps, curriculum.figures()["nan_episodes"]) == (7 * 6, 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([8], [1], [1]), "from 0 to 7"),
        (([-1], [1], [1]), "from 0 to 7"),
        (([1, 1], [1, 1], [1, 1]), "twice"),
        (([0.0], [1], [1]), "whole numbers"),
        (([True, False], [1], [1]), "mask of all 8"),
        (([[0], [1]], [1, 1], [1, 1]), r"shape \(2, 1\)"),
        (([0, 1], ALL, [1, 1]), r"give returns\[env_ids\]"),
        (([0, 1], ["a", "b"], [1, 1]), "should be numbers"),
        (([0, 1], [np.nan, 1], [1, -1]), "whole numbers from 1"),
        (([0, 1], [1, 1], [1, 1], [0.5, 1]), "true or false"),
        (([0, 1],), "give their episodes' returns="),
    ],
)
def test_a_bad_reset_is_refused_and_changes_nothing(arguments, cause):
    slots = slots_of()
    slots.reset(ALL)
    before = slots.state_dict()
    with pytest.raises(DredError, match=cause):
        slots.reset(*arguments)
    assert slots.state_dict() == before


def test_levels_that_are_only_to_be_scored_are_marked(capsys):
    slots = slots_of("sfl", solved_at=0.5)
    slots.reset(ALL)
    assert 0 < slots.learn.sum() < 8
    assert "only to be scored" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("count", "round_size", "told"),
    [(64, None, 16), (2048, None, 64), (9000, None, 128), (2048, 8, 8)],
)
def test_rounds_grow_with_the_slots_unless_their_size_is_stated(count, round_size, told):
    slots, sizes = slots_of("dr", count, round_size=round_size), []
    slots.curriculum.teacher.tell = lambda episodes: sizes.append(len(episodes))
    slots.reset(np.arange(count))
    for _ in range(32):
        slots.reset(ALL, ALL / 2)
    assert sizes == [told] * (256 // told)


@pytest.fixture
def saved():
    slots = slots_of()
    speeds = slots.reset(ALL)["speed"]
    play(slots, speeds, 60)
    slots.reset([0], [np.nan], [1])
    return slots, speeds, json.loads(json.dumps(slots.state_dict()))


def test_a_restored_simulator_goes_on_exactly(saved):
    slots, speeds, state = saved
    resumed = slots_of(seed=1)
    resumed.load_state_dict(state)
    assert Counter(play(resumed, speeds.copy(), 60, 1)) == Counter(play(slots, speeds, 60, 1))
    assert resumed.state_dict() == slots.state_dict()
    assert resumed.figures()["nan_episodes"] == 1


@pytest.mark.parametrize(("count", "loads_first"), [(8, True), (8, False), (5, False)])
def test_a_new_simulator_reports_nothing_under_the_saved_slots(saved, count, loads_first):
    slots, every = slots_of(count=count, seed=1), np.arange(count)
    if loads_first:
        slots.load_state_dict(saved[2])
        slots.reset(every)
        assert slots.curriculum.steps == saved[0].curriculum.steps
    else:
        slots.reset(every)
        slots.load_state_dict(saved[2])
        slots.reset(every, every / 2, 1 + every)
    slots.reset(every, every / 2, np.full(count, 10))
    assert slots.curriculum.steps == saved[0].curriculum.steps + 10 * count


def test_a_first_reset_with_no_lengths_reports_nothing_under_the_saved_slots(saved):
    slots = slots_of()
    slots.load_state_dict(saved[2])
    before = slots.figures()["episodes"]
    slots.reset(ALL[:3], np.zeros(3))
    slots.reset(ALL, np.zeros(8))
    assert slots.figures()["episodes"] == before + 3


def test_rounds_suit_the_slots_that_there_are_after_a_load():
    slots, sizes = slots_of("dr", 2048), []
    slots.reset(np.arange(2048))
    slots.load_state_dict(slots_of("dr").state_dict())
    slots.curriculum.teacher.tell = lambda episodes: sizes.append(len(episodes))
    for _ in range(17):
        slots.reset(ALL, ALL / 2)
    assert sizes == [64, 64]


def test_a_load_behind_the_slots_is_named_as_the_cause(saved):
    slots = slots_of(seed=1)
    slots.reset(ALL)
    slots.curriculum.load_state_dict(saved[2]["curriculum"])
    with pytest.raises(DredError, match="load any state before sampling"):
        slots.reset(ALL, ALL / 2)


def test_another_state_is_refused_and_changes_nothing(saved):
    slots, _, state = saved
    others = {
        "not the state": state["curriculum"],
        "damaged": state | {"ids": [1]},
        "upgrade dred": state | {"slots_format": 2},
        "differs in": slots_of("dr").state_dict(),
    }
    for cause, other in others.items():
        with pytest.raises(DredError, match=cause):
            slots.load_state_dict(other)
        assert slots.state_dict() == state


def test_the_page_s_reset_and_checkpoint(tmp_path):
    class Runner:
        def save(self, path, infos=None):
            torch.save(infos, tmp_path / path)

        def load(self, name):
            return torch.load(tmp_path / name, weights_only=True)

    page = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/robots.md").read_text("utf-8"))
    names, ids = {"runner": Runner()}, torch.tensor([7, 4095])
    robots = SimpleNamespace(returns=torch.rand(4096), commands=torch.zeros(4096, 3))
    robots.lengths, robots.terrain_levels = torch.full((2, 4096), 20)
    robots.friction = torch.zeros(4096)
    exec(page[0], names)
    for _ in range(2):
        names["reset_idx"](robots, ids)
    saving, loading = page[1].split("\n\n")
    exec(saving, names)
    names["runner"].save("model_100.pt")  # as its `learn` does
    exec(loading, names)
    assert robots.friction.nonzero().ravel().tolist() == [7, 4095]
    names["reset_idx"](robots, ids)
    assert names["slots"].curriculum.steps == 4 * 20


def test_numpy_slots_load_no_torch():
    program = (
        "import sys, dred\n"
        "dred.integrations.CurriculumSlots(dred.Curriculum(levels=[1], method='uniform'), 1)"
        ".reset([0])\n"
        "assert not {'torch', 'hydra'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
