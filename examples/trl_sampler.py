"""A curriculum chooses the lakes for TRL's GRPO trainer. Needs `pip install trl`.

python examples/trl_sampler.py [model] [steps]
"""

import re
import sys
import tempfile
from functools import cache

from trl import GRPOConfig, GRPOTrainer

import dred
from datasets import Dataset

GROUP = 4


def main(model: str, steps: int) -> dred.Curriculum:
    domain = dred.FrozenLake(max_steps=10)
    curriculum = dred.Curriculum(domain, "plr", "lakes_small", score="learnability")
    env = dred.TextEnv(curriculum.domain)
    level_of = cache(lambda task: curriculum.sample(1))  # drawn when TRL first asks for the task

    def prompts(batch: dict[str, list[int]]) -> dict[str, list]:
        boards = [env.reset(level_of(task)) for task in batch["task"]]
        return batch | {"prompt": [f"{env.narration.rules}\n{b}\nMy moves:" for b in boards]}

    def reaches_the_goal(completions: list[str], task: list[int], **_: object) -> list[float]:
        returns = []
        for text, number in zip(completions, task, strict=True):
            env.reset(level_of(number))
            moves = re.findall("|".join(env.narration.moves), text.lower())
            returns.append(sum(env.step(move)[1] for move in moves))
        ids = [level_of(number).ids[0] for number in task]
        solved = [value > 0 for value in returns]
        curriculum.report(ids, returns=returns, solved=solved, lengths=[1] * len(ids))
        return returns

    tasks = Dataset.from_dict({"task": range(2 * steps)}).with_transform(prompts)
    with tempfile.TemporaryDirectory() as folder:
        config = GRPOConfig(
            folder,
            max_steps=steps,
            num_generations=GROUP,
            per_device_train_batch_size=2 * GROUP,
            max_completion_length=16,
            bf16=False,
            report_to="none",
            save_strategy="no",
        )
        GRPOTrainer(model, reaches_the_goal, config, train_dataset=tasks).train()
    return curriculum


if __name__ == "__main__":
    name, count = [
        *sys.argv[1:],
        *["HuggingFaceTB/SmolLM2-135M-Instruct", "20"][len(sys.argv) - 1 :],
    ]
    print(main(name, int(count)))
