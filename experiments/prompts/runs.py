"""One run of GRPO under one sampler, scored on held-out prompts as its rollouts are spent."""

import tempfile
import time
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import peft
import transformers
import trl
from datasets import Dataset

import dred
from dred.integrations.trl import CurriculumGRPOTrainer
from experiments.prompts import tasks
from experiments.prompts.samplers import RefillingTrainer, Thompson
from experiments.prompts.savings import Condensing, complete, rollouts

SAMPLERS = {
    "uniform": trl.GRPOTrainer,
    "frontier": CurriculumGRPOTrainer,
    "thompson": CurriculumGRPOTrainer,
    "dapo": RefillingTrainer,
}


@dataclass(frozen=True)
class Setup:
    """A step has `groups` prompts with `group_size` completions each, and a run `steps` of them.

    A `pretrained` model is given sums alone, and learns in an adapter on its last layers. For the
    share `coins` of the prompts, a coin takes the verifier's place in training.
    """

    prompts: int
    steps: int = 150
    groups: int = 16
    group_size: int = 8
    learning_rate: float = 1e-4
    completion_tokens: int = 9
    held_out: int = 900
    scorings: int = 5
    pretrained: str | None = None
    coins: float = 0.0


@cache
def _rows(part: str, count: int, pretrained: str | None) -> list[tasks.Row]:
    return tasks.rows(part, count, kinds=tasks.SUMS if pretrained else tasks.MIXED)


def accuracy(model: Any, tokenizer: Any, rows: list[tasks.Row], tokens: int) -> float:
    """Of greedy answers."""
    table = {name: [row[name] for row in rows] for name in rows[0]}
    asked = tokenizer(table["prompt"]).input_ids
    written = complete(model, asked, tokenizer.eos_token_id, tokens, greedy=True)
    texts = tokenizer.batch_decode(written, skip_special_tokens=True)
    return float(np.mean(tasks.correct(texts, **table)))


class Meter(transformers.TrainerCallback):  # type: ignore[misc]
    """Counts rollouts where they are rewarded, so that refilling pays for those that it drops."""

    def __init__(self, setup: Setup, held_out: list[tasks.Row], coins: set[str], seed: int):
        self.setup, self.held_out, self.coins = setup, held_out, coins
        self.rng = np.random.default_rng(seed)
        self.varied: list[bool] = []
        self.tossed: list[bool] = []
        self.accuracies: list[float] = []

    def reward(self, **columns: Any) -> list[float]:
        tossed = [prompt in self.coins for prompt in columns["prompts"]]
        rewards = np.where(tossed, self.rng.integers(2, size=len(tossed)), tasks.correct(**columns))
        self.tossed += tossed
        self.varied += (np.ptp(np.reshape(rewards, (-1, self.setup.group_size)), 1) > 0).tolist()
        return rewards.tolist()

    def on_step_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        setup = self.setup
        if len(self.varied) * setup.scorings >= len(self.accuracies) * setup.steps * setup.groups:
            model, tokenizer = parts["model"], parts["processing_class"]
            found = accuracy(model, tokenizer, self.held_out, setup.completion_tokens)
            self.accuracies.append(found)
            control.should_training_stop = len(self.accuracies) > setup.scorings

    on_train_begin = on_step_end


def run(
    model: str, setup: Setup, sampler: str, seed: int, part: str, method: Any = None
) -> dict[str, float]:
    """`accuracy_N` is on `part`, after N% of the rollouts. A `method` replaces the default one."""
    began, rows = time.process_time(), _rows("train", setup.prompts, setup.pretrained)
    dataset, order = Dataset.from_list(rows), np.random.default_rng(seed).permutation(len(rows))
    coins = {rows[row]["prompt"] for row in order[: round(setup.coins * len(rows))]}
    meter = Meter(setup, _rows(part, setup.held_out, setup.pretrained), coins, seed)
    given: dict[str, Any] = {"callbacks": [meter], "rollout_func": rollouts}
    if method := Thompson if sampler == "thompson" else method:
        given["curriculum"] = dred.Curriculum(None, method, dataset, seed=seed, round_size=16)
    if setup.pretrained:
        layers = {
            "target_modules": ["v_proj", "down_proj"],
            "layers_to_transform": [26, 27, 28, 29],
        }
        given["peft_config"] = peft.LoraConfig(task_type="CAUSAL_LM", **layers)
    with tempfile.TemporaryDirectory() as folder:
        args = trl.GRPOConfig(
            folder,
            seed=seed,
            max_steps=setup.steps,
            per_device_train_batch_size=setup.groups * setup.group_size,
            num_generations=setup.group_size,
            max_completion_length=setup.completion_tokens,
            learning_rate=setup.learning_rate,
            lr_scheduler_type="constant",
            model_init_kwargs={"dtype": "bfloat16" if setup.pretrained else "float32"},
            gradient_checkpointing=False,
            bf16=False,
            use_cpu=True,
            logging_strategy="no",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        transformers.set_seed(seed)  # for the adapter
        kind = type("Trainer", (Condensing, SAMPLERS[sampler]), {})
        trainer = kind(model, meter.reward, args, dataset, **given)
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
    return {
        "rollouts": len(meter.varied) * setup.group_size,
        "not_flat": float(np.mean(meter.varied)),
        "on_coins": float(np.mean(meter.tossed)),
        **{f"accuracy_{100 * n // setup.scorings}": a for n, a in enumerate(meter.accuracies)},
        "core_seconds": round(time.process_time() - began),
    }
