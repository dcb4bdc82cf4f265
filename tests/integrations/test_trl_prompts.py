"""Prompts that `make` makes from the levels of a space."""

import numpy as np
import pytest

pytest.importorskip("trl")

import trl
from trl_runs import GROUP, Judge, made, prompts, trainer

import dred


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def making(model, reward, make=made, method=None, **settings):
    curriculum = dred.Curriculum(dred.Parameters({"digits": range(1, 6)}), method)
    given = {"curriculum": curriculum, "make": make}
    return trainer(model, reward, None, given=given, **settings)


def test_each_group_has_one_fresh_problem_and_the_levels_that_vary_take_over(tiny_model):
    calls, judge = [], Judge()

    def make(level, seed):
        calls.append((level, seed))
        return made(level, seed)

    run = making(tiny_model, judge, make, groups=32, max_steps=6)
    calls.clear()
    run.train()
    assert np.ravel(judge.batches).tolist() == [made(*c)["id"] for c in calls for _ in range(GROUP)]
    seeds = {seed for _, seed in calls}
    assert len(seeds) == 6 * 32
    assert 2**30 <= min(seeds) < max(seeds) < 2**31
    varies = np.array(judge.batches) % 5 == 2
    assert varies[0].mean() < 0.4 < 0.6 < varies[-2:].mean()


@pytest.mark.parametrize(
    "settings",
    [{}, {"num_iterations": 2}, {"steps_per_generation": 2, "gradient_accumulation_steps": 4}],
    ids=str,
)
def test_a_resumed_run_has_the_problems_of_one_that_never_stopped(tiny_model, settings):
    whole, rest, theirs = Judge(), Judge(), Judge()
    settings = settings | {"max_steps": 4}
    trainer(tiny_model, theirs, prompts(99), trl.GRPOTrainer, **settings).train()
    making(tiny_model, whole, save_strategy="steps", save_steps=2, **settings).train()
    making(tiny_model, rest, **settings).train(resume_from_checkpoint="out/checkpoint-2")
    assert np.shape(whole.batches) == np.shape(theirs.batches)
    assert rest.batches == whole.batches[len(whole.batches) // 2 :]


def test_problems_are_fresh_though_nothing_is_rewarded_and_differ_with_the_seed(tiny_model):
    seen = []

    def reward(id, **_):
        seen.extend(row // 5 for row in id)
        return [None] * len(id)

    for seed in (0, 1):
        making(tiny_model, reward, max_steps=3, seed=seed).train()
    assert len(set(seen)) == 2 * 3 * 4


def test_a_method_that_starts_with_no_levels_makes_problems_too(tiny_model):
    run = making(tiny_model, Judge(), method="accel", max_steps=2)
    run.train()
    assert run.curriculum.steps == 2 * 4 * GROUP


def test_generators_may_write_conversations_and_must_have_the_same_columns(tiny_model):
    seen = set()

    def make(level, seed):
        return {"prompt": [{"role": "user", "content": level}], "side": level}

    def reward(prompts, side, **_):
        seen.update(zip([turns[0]["content"] for turns in prompts], side, strict=True))
        return [0.0] * len(prompts)

    def train(make):
        given = {"curriculum": dred.Curriculum(levels=["left", "right"]), "make": make}
        trainer(tiny_model, reward, None, groups=16, given=given, max_steps=1).train()

    train(make)
    assert seen == {("left", "left"), ("right", "right")}
    with pytest.raises(dred.DredError, match="only some of make's rows have left"):
        train(lambda level, seed: make(level, seed) | {level: seed})


def test_bad_input_gets_a_line_that_names_it(tiny_model):
    space = dred.Parameters({"digits": range(1, 6)})
    curriculum = {"curriculum": dred.Curriculum(space)}
    both = curriculum | {"make": made}
    for dataset, given, settings, message in [
        (None, curriculum, {}, "give a train_dataset, or a curriculum and make="),
        (prompts(8), curriculum, {}, "no curriculum over a list.* or make="),
        (prompts(8), both, {}, "only one of them"),
        (None, {"make": made}, {}, r"give curriculum=dred.Curriculum\(space\)"),
        (None, both | {"make": "sums"}, {}, "should be a function"),
        (None, both | {"make": lambda *_: {"question": "1"}}, {}, "'digits'.* gave {'question"),
        (None, both | {"make": lambda *_: None}, {}, "gave None"),
        (None, both, {"max_steps": -1}, "set GRPOConfig's max_steps"),
        (None, both, {"save_strategy": "epoch"}, "no epochs: set save_strategy"),
    ]:
        with pytest.raises(dred.DredError, match=message):
            trainer(tiny_model, Judge(), dataset, given=given, **{"max_steps": 1} | settings)
