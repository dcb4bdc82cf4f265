import math

import numpy as np
import pytest
import torch

from dred import DredError
from dred.language.models.losses import Objective, Sample, group_advantages
from dred.language.models.speaking import Sampling, Tuning
from dred.language.students.base import load_tuner
from dred.language.students.workflows import said

PROMPTS = ["A rule.\nice hole\nMove:", "A rule.\nthe goal is up and left\nMove:", "no lines:"]
MOVES = ("left", "down", "right", "up")


def test_advantages_by_hand():
    advantages, varied = group_advantages(np.array([[1.0, 0, 0, 0], [1, 1, 1, 1]]))
    assert advantages[0] == pytest.approx([1.5, -0.5, -0.5, -0.5], abs=1e-5)  # a deviation of 0.5
    assert varied.tolist() == [True, False]


@pytest.mark.parametrize(
    ("ratio", "advantage", "loss"),
    [(1.1, 2, -2.2), (1.5, 2, -2.4), (0.5, 2, -1), (0.5, -1, 0.8), (2, -1, 2), (5, -1, 3)],
)
def test_the_clipped_loss_by_hand(ratio, advantage, loss):
    sample = Sample("", (0,), weight=advantage, old=(-2.0,))
    new = torch.tensor([math.log(ratio) - 2])
    assert Objective(clip=0.2)([sample], new, torch.zeros(1)).item() == pytest.approx(loss)


def test_the_kl_and_entropy_terms_by_hand():
    sample = Sample("", (0,), weight=0, reference=(math.log(0.2),))
    found = Objective(0.2, 0.5, 0.1)([sample], torch.tensor([0.4]).log(), torch.tensor([1.5]))
    assert found.item() == pytest.approx(0.5 * (0.5 + math.log(2) - 1) - 0.15)


def plain_logits(model, tokens):
    with torch.no_grad():
        return model.net(torch.tensor([tokens])).logits[0]


@pytest.mark.parametrize("kind", ["last_token", "lora", "full"])
def test_choices_equal_a_plain_pass_and_learn(tiny_model, kind):
    model = load_tuner(tiny_model, Tuning(kind, lr=0.02), "choice", 1, "cpu")
    options = model.options(MOVES)
    expected = [plain_logits(model, model.tokens(p))[-1, list(options)] for p in PROMPTS]
    assert model.choose(PROMPTS, options) == pytest.approx(np.array(expected), abs=1e-4)
    samples = [Sample(p, (options[k],), options) for k, p in enumerate(PROMPTS)]
    before = model.log_probs(samples, 1.0)
    for _ in range(25):
        model.step(samples, Objective())
    assert model.choose(PROMPTS, options).argmax(1).tolist() == [0, 1, 2]
    assert np.allclose(model.log_probs(samples, 1.0, True), before, atol=1e-4)


def test_the_real_model_chooses_as_a_plain_pass_does():
    model = load_tuner("HuggingFaceTB/SmolLM2-135M-Instruct", Tuning(), "auto", 1, "cpu")
    options = model.options(MOVES)
    expected = [plain_logits(model, model.tokens(p))[-1, list(options)] for p in PROMPTS[:2]]
    assert model.kind == "last_token"
    assert model.choose(PROMPTS[:2], options) == pytest.approx(np.array(expected), abs=1e-3)


def test_only_answers_get_a_loss_and_micro_batches_add_up(tiny_model):
    whole, split = (
        load_tuner(tiny_model, Tuning("full", micro_batch=size), "reasoning", 1, "cpu")
        for size in (8, 1)
    )
    samples = [Sample(PROMPTS[0], (5, 6, 7)), Sample(PROMPTS[1], (9,))]
    by_hand = []
    for sample in samples:
        prompt = whole.tokens(sample.prompt)
        log_p = plain_logits(whole, prompt + sample.answer).log_softmax(1)
        by_hand += [log_p[len(prompt) - 1 + k, t].item() for k, t in enumerate(sample.answer)]
    first, second = (model.step(samples, Objective()) for model in (whole, split))
    assert first["loss"] == pytest.approx(-np.mean(by_hand), rel=1e-5)
    assert first == pytest.approx(second, rel=1e-4)


def test_an_answer_depends_on_its_own_seed_alone(tiny_model):
    model = load_tuner(tiny_model, Tuning(), "reasoning", 1, "cpu")
    talks, sampling = [[said("user", p)] for p in PROMPTS], Sampling(1.0, 6, 200)
    together = model.write([*talks, [said("user", "x" * 300)]], sampling, [1, 2, 3, 4])
    assert together[1] == model.write(talks[1:2], sampling, [2])[0]
    assert together[1] != model.write(talks[1:2], sampling, [5])[0]
    assert together[3].error == "the conversation is too long"


def test_a_model_that_is_not_there_gets_one_line(tmp_path):
    with pytest.raises(DredError, match="cannot load the model"):
        load_tuner(str(tmp_path), Tuning(), "auto", 1, "cpu")
