import json
import random
from collections import Counter

import numpy as np
import pytest

pytest.importorskip("trl")

import trl
from datasets import Dataset
from trl_runs import GROUP, Judge, prompts, trainer

import dred
from dred.integrations.embeddings import COMPONENTS, embedded_features
from dred.integrations.trl import STATE_FILE


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def overheard(curriculum):
    """Grows by each report's positions [groups], returns and mask [groups, GROUP]."""
    heard, report = [], curriculum.report
    levels = curriculum.distribution()[0]
    position = dict(zip(levels.ids.tolist(), levels.index.tolist(), strict=True))

    def listen(ids, returns, **rest):
        heard.append(([position[i] for i in ids.tolist()], returns, rest["where"]))
        report(ids, returns, **rest)

    curriculum.report = listen
    return heard


@pytest.mark.parametrize("chat", [False, True])
def test_it_turns_to_the_prompts_whose_groups_vary(tiny_model, chat):
    """Only the text tells them apart, and few of them are seen twice."""
    judge, table = Judge(), prompts(4000, chat)
    run = trainer(tiny_model, judge, table, groups=32, max_steps=8, logging_steps=4)
    run.train()
    varies = np.array(judge.batches)[:, ::GROUP] % 5 == 2
    assert varies[0].mean() < 0.4 < 0.7 < varies[-3:].mean()
    first, last, summary = run.state.log_history
    assert first["frac_reward_zero_std"] > last["frac_reward_zero_std"]
    logged = {k.removeprefix("curriculum/"): v for k, v in last.items() if "curriculum/" in k}
    assert logged == pytest.approx(run.curriculum.figures(), nan_ok=True)
    assert logged["model_trust"] == 1
    assert not any("curriculum/" in name for name in summary)


@pytest.mark.parametrize(
    "settings",
    [
        {"gradient_accumulation_steps": 2},
        {"num_iterations": 2},
        {"steps_per_generation": 2, "num_iterations": 2},
        {"steps_per_generation": 2, "gradient_accumulation_steps": 4},
    ],
    ids=str,
)
def test_batches_are_laid_out_as_trl_does_and_each_is_reported_once(tiny_model, settings):
    own, theirs, table = Judge(), Judge(), prompts(9)
    trainer(tiny_model, theirs, table, trl.GRPOTrainer, max_steps=4, **settings).train()
    run = trainer(tiny_model, own, table, max_steps=4, **settings)
    heard = overheard(run.curriculum)
    run.train()
    assert np.shape(own.batches) == np.shape(theirs.batches)
    assert [np.repeat(rows, GROUP).tolist() for rows, *_ in heard] == own.batches
    assert all(set(Counter(batch).values()) == {GROUP} for batch in own.batches)
    assert run.curriculum.steps == np.size(own.batches)


def test_rewards_are_weighed_and_those_of_none_left_out(tiny_model):
    def first(id, **_):
        return [None if row % 2 else float(row) for row in id]

    def second(id, **_):
        return [None if row % 3 == 0 else place % GROUP for place, row in enumerate(id)]

    options = {"groups": 6, "max_steps": 1, "reward_weights": [0.5, -2.0]}
    run = trainer(tiny_model, [first, second], prompts(6), **options)
    heard = overheard(run.curriculum)
    run.train()
    [(rows, returns, where)] = heard
    counted = {row: returns[n][where[n]].tolist() for n, row in enumerate(rows)}
    assert counted == {0: [0, 0], 1: [0, -2], 2: [1, -1], 3: [], 4: [2, 0], 5: [0, -2]}
    assert run.curriculum.steps == 10


def test_a_batch_with_no_reward_at_all_is_survived(tiny_model):
    run = trainer(tiny_model, lambda id, **_: [None] * len(id), prompts(8), max_steps=2)
    assert run.train().global_step == 2
    assert run.curriculum.steps == 0


def test_evaluation_plays_its_own_prompts_and_is_not_reported(tiny_model):
    judge, table = Judge(), prompts(24)
    options = {"max_steps": 2, "eval_strategy": "steps", "eval_steps": 1, "eval_on_start": True}
    given = {"eval_dataset": table.select(range(20, 24))}
    run = trainer(tiny_model, judge, table.select(range(20)), given=given, **options)
    heard = overheard(run.curriculum)
    run.train()
    state = run.curriculum.state_dict()
    assert not any("curriculum/" in name for name in run.evaluate())
    assert run.curriculum.state_dict() == state
    held_out = np.repeat(range(20, 24), GROUP).tolist()
    assert list(map(sorted, judge.batches)).count(held_out) == 4
    trained = [batch[::GROUP] for batch in judge.batches if max(batch) < 20]
    assert [rows for rows, *_ in heard] == trained


@pytest.mark.parametrize("method", ["uniform", "plr"])
def test_a_curriculum_of_ones_own_chooses(tiny_model, method):
    judge, table = Judge(), prompts(40)
    given = {"curriculum": dred.Curriculum(levels=table, method=method, seed=7)}
    trainer(tiny_model, judge, table, given=given, max_steps=3).train()
    twin = dred.Curriculum(levels=table, method=method, seed=7)
    assert judge.batches[0][::GROUP] == twin.sample(4, distinct=True).index.tolist()
    assert given["curriculum"].steps == 3 * 4 * GROUP


def test_an_infinite_reward_is_left_out(tiny_model):
    """For one step: in old versions of TRL it ruins the weights."""
    run = trainer(tiny_model, lambda id, **_: [-np.inf] + [0.0] * 7, prompts(8), max_steps=1)
    assert run.train().global_step == 1
    assert run.curriculum.steps == 7


def test_a_split_column_counts_where_the_format_hides_it(tiny_model):
    judge, table = Judge(), prompts(8).add_column("split", ["train", "test"] * 4)
    trainer(tiny_model, judge, table.with_format(None, ["prompt", "id"]), max_steps=1).train()
    assert set(judge.batches[0]) == {0, 2, 4, 6}


def test_a_run_whose_transform_is_random_resumes(tiny_model):
    def table():
        return prompts(8).with_transform(
            lambda b: b | {"prompt": [f"{random.SystemRandom().random()} {p}" for p in b["prompt"]]}
        )

    trainer(tiny_model, Judge(), table(), max_steps=1, save_strategy="steps").train()
    for given in ({}, {"curriculum": dred.Curriculum(levels=prompts(8))}):
        run = trainer(tiny_model, Judge(), table(), given=given, max_steps=2)
        run.train(resume_from_checkpoint="out/checkpoint-1")
        assert run.curriculum.steps == 2 * 4 * GROUP


@pytest.mark.parametrize("chat", [False, True])
@pytest.mark.parametrize(
    "form",
    [Dataset.to_pandas, Dataset.to_list, lambda table: table["prompt"][:]],
    ids=["frame", "rows", "prompts"],
)
def test_a_curriculum_in_another_order_is_refused_in_any_form(tiny_model, form, chat):
    table = prompts(8, chat)
    given = {"curriculum": dred.Curriculum(levels=form(table))}
    trainer(tiny_model, Judge(), table, given=given)
    with pytest.raises(dred.DredError, match="other prompts in row"):
        trainer(tiny_model, Judge(), table.shuffle(seed=0), given=given)


def test_unused_columns_are_removed_on_request_and_transforms_applied(tiny_model):
    seen = []

    def reward(prompts, **columns):
        seen.append((prompts[0][:4], "answer" in columns))
        return [0.0] * len(prompts)

    trainer(tiny_model, reward, prompts(8), max_steps=1, remove_unused_columns=True).train()
    lazy = prompts(8).with_transform(lambda b: b | {"prompt": [f"Say {p}" for p in b["prompt"]]})
    trainer(tiny_model, reward, lazy, max_steps=1).train()
    assert seen == [("Add ", False), ("Say ", True)]


def test_a_checkpoint_without_its_curriculum_warns_and_a_wrong_one_is_refused(
    tiny_model, tmp_path, capsys
):
    def resume(table):
        run = trainer(tiny_model, Judge(), table, max_steps=2)
        run.train(resume_from_checkpoint="out/checkpoint-1")
        return run.curriculum.steps // (4 * GROUP)

    trainer(tiny_model, Judge(), prompts(8), max_steps=1, save_strategy="steps").train()
    path = tmp_path / "out/checkpoint-1" / STATE_FILE
    assert resume(prompts(12)) == 2
    with pytest.raises(dred.DredError, match=r"cannot resume from .* other levels"):
        resume(prompts(8).shuffle(seed=0))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"teacher": {}}))
    with pytest.raises(dred.DredError, match="damaged"):
        resume(prompts(8))
    path.unlink()
    assert resume(prompts(8)) == 1
    assert "the curriculum starts anew" in capsys.readouterr().err


def test_bad_input_gets_a_line_that_names_it(tiny_model):
    table, over = prompts(8), lambda levels: {"curriculum": dred.Curriculum(levels=levels)}
    for dataset, given, message in [
        (table.to_iterable_dataset(), {}, "IterableDataset"),
        (table.to_list(), {}, "is a list"),
        (table.select([]), {}, "is empty"),
        (prompts(3), {}, "takes 4 different prompts, and there are 3"),
        (table, {"curriculum": "frontier"}, "no curriculum over a list"),
        (table, over(prompts(9)), "has 9 tasks"),
        (table, over(table.shuffle(seed=0)), "other prompts in row"),
        (table, over(table.remove_columns("prompt")), "other prompts in row 0"),
        (table, over(table) | {"sentence_encoder": tiny_model}, "embedded_features"),
        (table, {"sentence_encoder": "./nowhere/at/all"}, "cannot load the model"),
    ]:
        with pytest.raises(dred.DredError, match=message):
            trainer(tiny_model, Judge(), dataset, given=given, max_steps=1)


@pytest.mark.parametrize(
    ("name", "changed", "message"),
    [
        ("_calculate_rewards", None, "has no GRPOTrainer._calculate_rewards"),
        ("_calculate_rewards", lambda self, batch: None, "has other arguments"),
        ("_generate_and_score_completions", lambda self, inputs: {}, "every process's rewards"),
        ("training_step", lambda *_: None, "trains without calling"),
    ],
)
def test_a_trl_with_other_hooks_is_refused(tiny_model, monkeypatch, name, changed, message):
    monkeypatch.setattr(trl.GRPOTrainer, name, changed)
    with pytest.raises(dred.DredError, match=f"^TRL {trl.__version__} .*{message}.*install"):
        trainer(tiny_model, Judge(), prompts(8), max_steps=1).train()


def test_embeddings_join_the_default_features(tiny_model):
    table = prompts(40, chat=True)
    run = trainer(tiny_model, Judge(), table, given={"sentence_encoder": tiny_model}, max_steps=1)
    run.train()
    default = dred.Curriculum(levels=table)
    levels = default.distribution()[0]
    found, plain = run.curriculum.features(levels), default.features(levels)
    assert set(found) - set(plain) == {f"embedding#{n}" for n in range(COMPONENTS)}
    assert all(np.array_equal(found[name], column) for name, column in plain.items())


def test_embeddings_keep_the_encoders_distances_across_parts(tiny_model, monkeypatch):
    import torch
    import transformers

    # Kinds of prompt take turns, so every second row would show only half of them.
    monkeypatch.setattr("dred.integrations.embeddings._AT_ONCE", 24)
    texts = ["left", "good bad good bad east", "one two", "north south"] * 12
    found = embedded_features(Dataset.from_dict({"prompt": texts}), tiny_model)
    model = transformers.AutoModel.from_pretrained(tiny_model)
    tokenize = transformers.AutoTokenizer.from_pretrained(tiny_model)
    with torch.no_grad():
        means = [model(torch.tensor([tokenize(t).input_ids]))[0][0].mean(0) for t in texts]
    wanted = torch.pdist(torch.nn.functional.normalize(torch.stack(means)))
    vectors = torch.tensor(found.filter(like="embedding").to_numpy())
    torch.testing.assert_close(torch.pdist(vectors), wanted, atol=1e-4, rtol=0)
    with pytest.raises(dred.DredError, match="needs texts"):
        embedded_features([1, 2], tiny_model)
