"""The experiment's savings, against `transformers` and TRL without them."""

import pytest

pytest.importorskip("trl")

import torch
import transformers
import trl
from trl_runs import prompts, trainer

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
