import json
import random
import shutil
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("trl")

import torch
import transformers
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

    def listen(ids, returns, *rest, where):
        heard.append(([position[i] for i in ids.tolist()], returns, where))
        report(ids, returns, *rest, where=where)

    curriculum.report = listen
    return heard


@pytest.mark.parametrize("chat", [False, True])
def test_it_turns_to_the_prompts_whose_groups_vary(tiny_model, chat):
    """Only the text tells them apart, and few of them are seen twice."""
    judge, table = Judge(), prompts(4000, chat)
    run = trainer(tiny_model, judge, table, groups=32, max_steps=8, logging_steps=4)
    run.train()
    varies = np.array(judge.batches)[:, ::GROUP] % 5 == 2
    assert varies[0].mean() < 0.5 < 0.7 < varies[-3:].mean()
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


def correct(id, **_):
    """Row 0 of every four is solved by turns, row 3 always, and the others never."""
    return [float(row % 4 == 3 or (row % 4 == 0 and place % 2)) for place, row in enumerate(id)]


def brief(id, **_):
    """Row 1 of every four is long by turns, and row 3 always."""
    return [-200.0 * (row % 4 == 3 or (row % 4 == 1 and place % 2)) for place, row in enumerate(id)]


NORMALIZED = {"reward_weights": [1, 0.1], "multi_objective_aggregation": "normalize_then_sum"}
normalizing = pytest.mark.skipif(
    not hasattr(trl.GRPOConfig, "multi_objective_aggregation"), reason="this TRL has no such option"
)


@normalizing
def test_normalised_rewards_differ_as_trls_advantages_do_and_keep_their_means(tiny_model):
    given = {"curriculum": dred.Curriculum(levels=prompts(4), solved_at=1)}
    run = trainer(tiny_model, [correct, brief], prompts(4), given=given, max_steps=1, **NORMALIZED)
    heard = overheard(run.curriculum)
    run.train()
    [(rows, returns, _)] = heard
    within, advantages = (returns - returns.mean(1)[:, None]).ravel(), run._logs["advantages"]
    assert within / within.std(ddof=1) == pytest.approx(list(advantages), abs=1e-3)
    assert returns.mean(1)[np.argsort(rows)] == pytest.approx([0.5, -0.05, 0, 0.9])
    assert run.curriculum.table()["observed_success"].tolist() == [0.5, 0, 0, 0]


@normalizing
def test_it_turns_to_the_reward_that_trl_gives_the_most_weight(tiny_model):
    table = Dataset.from_list([{"prompt": f"Add {n}", "id": n, "kind": n % 4} for n in range(900)])
    run = trainer(tiny_model, [correct, brief], table, groups=32, max_steps=8, **NORMALIZED)
    heard = overheard(run.curriculum)
    run.train()
    assert np.mean(np.array([rows for rows, *_ in heard[-3:]]) % 4 == 0) > 0.7


def test_a_group_has_one_problem_though_a_transform_makes_fresh_ones(tiny_model):
    seen, rng = [], random.Random(0)

    def reward(prompts, answer, **_):
        seen.extend(zip(prompts, answer, strict=True))
        return [0.0] * len(prompts)

    def fresh(rows):
        numbers = [rng.getrandbits(30) for _ in rows["id"]]
        return {"prompt": [f"Say {number}" for number in numbers], "answer": numbers}

    trainer(tiny_model, reward, prompts(8).with_transform(fresh), max_steps=1).train()
    assert seen[::GROUP] == seen[1::GROUP]
    assert len(set(seen)) == 4
    assert all(prompt == f"Say {answer}" for prompt, answer in seen)


def test_the_processes_of_one_model_share_its_prompts(tiny_model, monkeypatch):
    """One process plays four in turn: two models, each split in two. The reward is the row."""
    begin, sent, played = trl.GRPOTrainer.__init__, [], []

    def as_rank(self, *arguments, **named):
        begin(self, *arguments, **named)
        self.accelerator = SimpleNamespace(
            device="cpu",
            num_processes=4,
            process_index=len(played),
            is_main_process=not played,
            parallelism_config=SimpleNamespace(tp_size=2),
        )

    def broadcast(objects):
        sent[:] = sent or objects
        return sent

    def generate(self, inputs):
        played.append([row["id"] for row in inputs])
        first, second = np.repeat([row["id"] for row in sent[0]], GROUP).reshape(2, -1).tolist()
        self._latest_rewards = torch.tensor(first + first + second + second).float()[:, None]

    monkeypatch.setattr(trl.GRPOTrainer, "__init__", as_rank)
    monkeypatch.setattr(trl.GRPOTrainer, "_generate_and_score_completions", generate)
    monkeypatch.setattr("dred.integrations.trl.broadcast_object_list", broadcast)
    table, heard = prompts(40), []
    for _ in range(4):
        run = trainer(tiny_model, Judge(), table, groups=2)
        heard.append(overheard(run.curriculum))
        run.model.train()
        run._generate_and_score_completions([table[0]] * 2 * GROUP)
    [[(rows, returns, _)], [], [], []] = heard
    assert played[0] == played[1] != played[2] == played[3]
    assert played[0] + played[2] == np.repeat(rows, GROUP).tolist() == returns.ravel().tolist()


def test_added_rows_are_trained_on_and_the_run_resumes(tiny_model):
    def begin(steps):
        judge, table = Judge(), prompts(8)
        run = trainer(tiny_model, judge, table.take(4), max_steps=steps, save_strategy="steps")
        run.curriculum.add(table.skip(4))
        return run, judge.batches

    run, batches = begin(8)
    run.train()
    assert set(np.ravel(batches)) == set(range(8))
    run, _ = begin(9)
    run.train(resume_from_checkpoint=True)
    assert run.curriculum.steps == 9 * 4 * GROUP
    run, _ = begin(4)
    run.curriculum.add([{"prompt": f"Add {n}", "id": n} for n in range(99)])
    with pytest.raises(dred.DredError, match="has no answer: add rows with train_dataset's"):
        run.train()


def test_rows_removed_before_a_checkpoint_or_before_the_resume_stay_so(tiny_model):
    first = trainer(tiny_model, Judge(), prompts(6), max_steps=1, save_strategy="steps")
    first.curriculum.remove([1])
    first.train()
    judge = Judge()
    second = trainer(tiny_model, judge, prompts(6), max_steps=4)
    second.curriculum.remove([2])
    second.train(resume_from_checkpoint=True)
    assert set(np.ravel(judge.batches)) == {0, 3, 4, 5}


def test_the_docs_recipe_removes_the_prompts_whose_verifier_is_a_coin():
    """Half of the prompts are rightly solved only at times, and three have a coin."""
    rng, coins = np.random.default_rng(0), {5, 18, 31}
    curriculum = dred.Curriculum(levels=[{"answer": n} for n in range(40)])

    def correct(completions, answer):
        pairs = zip(completions, answer, strict=True)
        return [rng.random() < 0.5 if right in coins else said == right for said, right in pairs]

    for _ in range(40):
        batch = curriculum.sample(8, distinct=True)
        said = [np.where(rng.random(8) < n % 4 / 3, n, -1) for n in batch.index]
        marks = [correct(own, [n] * 8) for own, n in zip(said, batch.index, strict=True)]
        curriculum.report(batch.ids, marks)
    page = (Path(__file__).parents[2] / "docs/prompts.md").read_text("utf-8")
    recipe = page.partition("## Prompts whose verifier")[2].split("```")[1].removeprefix("python")
    exec(recipe, {"trainer": SimpleNamespace(curriculum=curriculum), "correct": correct})
    assert set(range(40)) - set(curriculum.sample(37, distinct=True).index) == coins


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
    other = dred.Curriculum(levels=table().shuffle(seed=0))
    with pytest.raises(dred.DredError, match="other prompts in row"):
        trainer(tiny_model, Judge(), table(), given={"curriculum": other})
    for given in [{}] + [{"curriculum": dred.Curriculum(levels=t)} for t in (prompts(8), table())]:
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


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda s: s[0]),
        ({"pooling_mode_lasttoken": True}, lambda s: s[-1]),
        ({"pooling_mode": "weightedmean"}, lambda s: sum(n * row for n, row in enumerate(s, 1))),
        (
            {"pooling_mode": ["max", "mean_sqrt_len_tokens"]},
            lambda s: torch.cat([s.max(0).values, s.mean(0) * len(s) ** 0.5]),
        ),
    ],
)
def test_embeddings_are_pooled_as_the_encoder_says(tiny_model, tmp_path, config, pool):
    folder = shutil.copytree(tiny_model, tmp_path / "encoder")
    modules = [{"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}]
    (folder / "modules.json").write_text(json.dumps(modules))
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps(config))
    texts = ["left", "good bad good bad east", "one two", "north south", "one east"]
    model = transformers.AutoModel.from_pretrained(tiny_model)
    tokenize = transformers.AutoTokenizer.from_pretrained(tiny_model)
    with torch.no_grad():
        pooled = [pool(model(torch.tensor([tokenize(t).input_ids]))[0][0]) for t in texts]
    wanted = torch.pdist(torch.nn.functional.normalize(torch.stack(pooled)))
    vectors = torch.tensor(embedded_features(texts, str(folder)).filter(like="embedding").values)
    torch.testing.assert_close(torch.pdist(vectors), wanted, atol=1e-4, rtol=0)


def test_the_encoder_is_whole_under_zero_3_and_the_setting_stays(tiny_model):
    from transformers.integrations import deepspeed

    class Zero3:
        def is_zero3(self):
            return True

    texts, setting = ["left", "one two", "north south"], Zero3()
    wanted = embedded_features(texts, tiny_model)
    deepspeed.set_hf_deepspeed_config(setting)
    try:
        assert embedded_features(texts, tiny_model).equals(wanted)
        assert deepspeed.is_deepspeed_zero3_enabled()
    finally:
        deepspeed.unset_hf_deepspeed_config()
