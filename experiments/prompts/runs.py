"""One run of GRPO under one sampler, scored on held-out prompts as its rollouts are spent."""

import tempfile
import time
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import peft
import transformers
import trl
from datasets import Dataset

import dred
from dred.integrations.trl import CurriculumGRPOTrainer
from experiments.prompts import generators, tasks
from experiments.prompts.samplers import RLVE, RefillingTrainer, Thompson
from experiments.prompts.savings import Condensing, complete, rollouts

_WITHOUT_CURRICULUM = {"uniform": trl.GRPOTrainer, "dapo": RefillingTrainer}
_SCORED_AT_ONCE = 100
_rows, _made_rows = cache(tasks.rows), cache(generators.rows)


@dataclass(frozen=True)
class Setup:
    """A step has `groups` prompts with `group_size` completions each, and a run `steps` of them.

    With no list of `prompts`, the `generators` make one for each group. For the share `coins` of
    a list, a coin takes the verifier's place in training. A `pretrained` model learns in an adapter
    on its last layers. The generators' questions are put in `wording`.
    """

    prompts: int = 0
    steps: int = 200
    groups: int = 32
    group_size: int = 8
    learning_rate: float = 4e-4
    completion_tokens: int = 9
    held_out: int = 3000
    scorings: int = 4
    pretrained: str | None = None
    wording: str = "{}"
    coins: float = 0.0


def _curriculum(sampler: str, dataset: Dataset | None, seed: int) -> dred.Curriculum:
    """With no `dataset`, on the generators' levels. An unknown `sampler` is a `KeyError`."""
    if dataset is not None:
        method: Any = {"frontier": "frontier", "thompson": Thompson}[sampler]
        return dred.Curriculum(None, method, dataset, seed=seed, round_size=16)
    arguments: dict[str, dict[str, Any]] = {
        "uniform": {"domain": generators.SPACE, "method": "dr"},
        "frontier": {"domain": generators.SPACE, "method": "frontier"},
        "frontier_shares": {"domain": generators.SPACE, "method": "frontier", "shares": "task"},
        "rlve": {"levels": generators.LADDERS, "method": RLVE},
        "ladder": {"levels": generators.LADDERS, "method": partial(RLVE, promote_at=0.3)},
    }
    return dred.Curriculum(seed=seed, **arguments[sampler])


def marks(model: Any, tokenizer: Any, rows: list[tasks.Row], tokens: int) -> pd.Series:
    """Of greedy answers, with each row's task as the index."""
    rows = sorted(rows, key=lambda row: (row["task"], len(row["prompt"])))  # for less padding
    table = {name: [row[name] for row in rows] for name in rows[0]}
    asked, written = tokenizer(table["prompt"]).input_ids, []
    for start in range(0, len(asked), _SCORED_AT_ONCE):
        batch = asked[start : start + _SCORED_AT_ONCE]
        written += complete(model, batch, tokenizer.eos_token_id, tokens, greedy=True)
    texts = tokenizer.batch_decode(written, skip_special_tokens=True)
    return pd.Series(tasks.correct(texts, **table), table["task"])


class Meter(transformers.TrainerCallback):  # type: ignore[misc]
    """Counts rollouts where they are rewarded, so that refilling pays for those that it drops."""

    def __init__(self, setup: Setup, held_out: list[tasks.Row], coins: set[str], seed: int):
        self.setup, self.held_out, self.coins = setup, held_out, coins
        self.rng = np.random.default_rng(seed)
        self.varied: list[bool] = []
        self.tossed: list[bool] = []
        self.marks: list[pd.Series] = []

    def reward(self, **columns: Any) -> list[float]:
        tossed = [prompt in self.coins for prompt in columns["prompts"]]
        rewards = np.where(tossed, self.rng.integers(2, size=len(tossed)), tasks.correct(**columns))
        self.tossed += tossed
        self.varied += (np.ptp(np.reshape(rewards, (-1, self.setup.group_size)), 1) > 0).tolist()
        return rewards.tolist()

    def on_step_end(self, args: Any, state: Any, control: Any, **parts: Any) -> None:
        setup = self.setup
        if len(self.varied) * setup.scorings >= len(self.marks) * setup.steps * setup.groups:
            model, tokenizer = parts["model"], parts["processing_class"]
            self.marks.append(marks(model, tokenizer, self.held_out, setup.completion_tokens))
            control.should_training_stop = len(self.marks) > setup.scorings

    on_train_begin = on_step_end


def run(model: str, setup: Setup, sampler: str, seed: int, part: str) -> dict[str, float]:
    """`accuracy_N` is on `part`, after N% of the rollouts, and a task's name has its last one."""
    began, rows = time.process_time(), _rows("train", setup.prompts)
    order = np.random.default_rng(seed).permutation(len(rows))
    coins = {rows[row]["prompt"] for row in order[: round(setup.coins * len(rows))]}
    size, wording = setup.held_out, setup.wording
    meter = Meter(
        setup, _rows(part, size) if rows else _made_rows(part, size, wording), coins, seed
    )
    given: dict[str, Any] = {"callbacks": [meter], "rollout_func": rollouts}
    if rows:
        dataset, base = Dataset.from_list(rows), _WITHOUT_CURRICULUM.get(sampler)
    else:
        dataset, base, given["make"] = None, None, partial(generators.make, wording=wording)
    if base is None:
        base, given["curriculum"] = CurriculumGRPOTrainer, _curriculum(sampler, dataset, seed)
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
        kind = type("Trainer", (Condensing, base), {})
        trainer = kind(model, meter.reward, args, dataset, **given)
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
    return {
        "rollouts": len(meter.varied) * setup.group_size,
        "not_flat": float(np.mean(meter.varied)),
        "on_coins": float(np.mean(meter.tossed)),
        **{f"accuracy_{100 * n // setup.scorings}": m.mean() for n, m in enumerate(meter.marks)},
        **meter.marks[-1].groupby(level=0).mean().to_dict(),
        "core_seconds": round(time.process_time() - began),
    }
