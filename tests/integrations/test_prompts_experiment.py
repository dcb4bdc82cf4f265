"""The experiment's savings, against `transformers` and TRL without them, and its rivals."""

import pytest

pytest.importorskip("trl")

import torch
import transformers
import trl
from trl_runs import prompts, trainer

import dred
from experiments.prompts.samplers import RLVE
from experiments.prompts.savings import Condensing, complete


def test_shared_passes_write_what_the_model_does(tiny_model):
    model = transformers.AutoModelForCausalLM.from_pretrained(tiny_model)
    asked = [[5, 9, 40], [7], [5, 9, 40], [5, 9, 41, 3, 8]]
    wanted = [
        model.generate(torch.tensor([ids]), max_new_tokens=5, do_sample=False)[0, -5:].tolist()
        for ids in asked
    ]
    end = wanted[1][2]
    cut = [row[: row.index(end) + 1] if end in row else row for row in wanted]
    assert complete(model, asked, end, 5, greedy=True) == cut


def test_condensing_keeps_the_gradient(tiny_model, tmp_path, monkeypatch):
    def reward(id, **_):
        return [float(row % 2 * (place % 4 == 0)) for place, row in enumerate(id)]

    monkeypatch.chdir(tmp_path)
    settings = {"max_steps": 1, "optim": "sgd", "learning_rate": 1.0, "max_grad_norm": 0}
    settings |= {"groups": 8, "num_generations": 4, "top_k": 2}  # so that rows repeat
    weights = []
    for kind in (trl.GRPOTrainer, type("Trainer", (Condensing, trl.GRPOTrainer), {})):
        run = trainer(tiny_model, reward, prompts(4), kind, **settings)
        before = run.model.lm_head.weight.detach().clone()
        run.train()
        assert not torch.allclose(before, run.model.lm_head.weight, atol=1e-3)
        weights.append(run.model.state_dict())
    torch.testing.assert_close(*weights)


def test_rlve_climbs_to_the_first_rung_below_90_percent_and_keeps_four():
    ladders = [{"task": task, "rung": rung} for task in "ab" for rung in range(8)]
    curriculum = dred.Curriculum(levels=ladders, method=RLVE)
    for _ in range(60):
        batch = curriculum.sample(16)
        hard = [level["rung"] >= {"a": 6, "b": 1}[level["task"]] for level in batch.items]
        curriculum.report(batch.ids, [[not is_hard] + [1] * 7 for is_hard in hard])
    wanted = [0, 0, 0, 1, 1, 1, 1, 0, 2, 2, 0, 0, 0, 0, 0, 0]
    assert (8 * curriculum.distribution()[1]).tolist() == wanted


def test_the_generators_test_problems_are_never_trained_on():
    generators = pytest.importorskip("experiments.prompts.generators")
    level = {"task": "products", "digits": 1}  # which has only 100 problems
    train, test = (
        {generators.make(level, seed, part)["prompt"] for seed in range(400)}
        for part in ("train", "test")
    )
    assert len(train) > 50
    assert len(test) > 10
    assert not train & test
