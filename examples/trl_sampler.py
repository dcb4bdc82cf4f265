"""GRPO on sums of mixed difficulty, which a curriculum chooses. Needs the extra `trl`.

python examples/trl_sampler.py [model] [steps]
"""

import random
import re
import sys

import torch
from datasets import Dataset
from trl import GRPOConfig

from dred.integrations.trl import CurriculumGRPOTrainer


def question(digits: int) -> dict:
    a, b = (random.randrange(10**digits) for _ in range(2))
    return {"prompt": [{"role": "user", "content": f"What is {a} + {b}?"}], "answer": str(a + b)}


def correct(completions: list, answer: list[str], **_: object) -> list[float]:
    numbers = [re.findall(r"\d+", turns[0]["content"]) for turns in completions]
    return [float(found[-1:] == [right]) for found, right in zip(numbers, answer, strict=True)]


def main(model: str = "HuggingFaceTB/SmolLM2-135M-Instruct", steps: str = "100") -> None:
    random.seed(0)
    dataset = Dataset.from_list([question(1 + row % 6) for row in range(6000)])
    args = GRPOConfig(
        "runs/trl",
        max_steps=int(steps),
        per_device_train_batch_size=32,
        num_generations=4,
        max_completion_length=32,
        bf16=torch.cuda.is_available(),
        report_to="none",
    )
    trainer = CurriculumGRPOTrainer(model, correct, args, dataset)  # in place of GRPOTrainer
    trainer.train()
    print(trainer.curriculum)


if __name__ == "__main__":
    main(*sys.argv[1:])
