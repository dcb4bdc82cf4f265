"""GRPO on three generators of `reasoning-gym`, whose knobs a curriculum sets.

Needs the extra `trl`, and `pip install reasoning-gym`.

python examples/trl_generators.py [model] [steps]
"""

import sys
from functools import cache

import reasoning_gym
import torch
from trl import GRPOConfig

import dred
from dred.integrations.trl import CurriculumGRPOTrainer

KNOBS = {
    "chain_sum": {"terms": range(2, 7), "digits": range(1, 5)},
    "products": {"digits": range(1, 6)},
    "spell_backward": {"word_len": range(3, 11)},
}


@cache  # some read a list of words when they are made
def generator(task: str, **knobs: int) -> reasoning_gym.dataset.ProceduralDataset:
    """`reasoning-gym` takes a range for each knob, which here holds one value."""
    ranges = {f"{end}_{knob}": value for knob, value in knobs.items() for end in ("min", "max")}
    return reasoning_gym.create_dataset(task, seed=0, size=2**31, **ranges)


def make(level: dict, seed: int) -> dict:
    """A level is such as {"task": "products", "digits": 2}."""
    entry = generator(**level)[seed]
    question = f"{entry['question']}\nEnd your reply with the answer."
    return {"prompt": [{"role": "user", "content": question}], "level": level, "entry": entry}


def correct(completions: list, level: list[dict], entry: list[dict], **_: object) -> list[float]:
    """Each generator's own verifier marks the last word, and may give partial credit."""
    said = [["", *turns[0]["content"].split()][-1].rstrip(".") for turns in completions]
    asked = zip(level, said, entry, strict=True)
    return [generator(**own).score_answer(word, problem) for own, word, problem in asked]


def brief(completion_ids: list, **_: object) -> list[float]:
    return [-0.002 * len(tokens) for tokens in completion_ids]


def main(model: str = "HuggingFaceTB/SmolLM2-135M-Instruct", steps: str = "100") -> None:
    args = GRPOConfig(
        "runs/generators",
        max_steps=int(steps),
        per_device_train_batch_size=24,
        num_generations=4,
        max_completion_length=32,
        bf16=torch.cuda.is_available(),
        report_to="none",
    )
    space = dred.Parameters({"task": dred.Choice(KNOBS)})
    curriculum = dred.Curriculum(space, shares="task")  # a third of the groups for each generator
    trainer = CurriculumGRPOTrainer(
        model, [correct, brief], args, curriculum=curriculum, make=make, solved_by=correct
    )
    trainer.train()
    print(curriculum)


if __name__ == "__main__":
    main(*sys.argv[1:])
