"""GRPO with rewards that do not depend on the model. As a program, it writes down its batches."""

import json
import os
import signal
import sys
from pathlib import Path

import trl
from datasets import Dataset

import dred
from dred.integrations.trl import CurriculumGRPOTrainer

GROUP = 2


def prompts(count, chat=False):
    """Row n has a number of n % 5 + 1 digits. Its other columns are of no help."""
    rows = []
    for n in range(count):
        text = f"Add {n % 7} to {str(n % 9 + 1) * (n % 5 + 1)}"
        prompt = [{"role": "user", "content": text}] if chat else text
        rows.append({"prompt": prompt, "id": n, "answer": f"a{n * 7919 % 10007}"})
    return Dataset.from_list(rows)


def made(level, seed):
    """Its id holds the seed, and tells `Judge` the digits as that of one of `prompts` does."""
    return {"prompt": f"Add {str(seed)[-level['digits'] :]}", "id": 5 * seed + level["digits"] - 1}


class Judge:
    """Short numbers are always solved, long ones never, and those of three digits by turns."""

    __name__ = "judge"

    def __init__(self):
        self.batches = []

    def __call__(self, id, **_):
        self.batches.append(id)
        start = int(os.environ.get("RANK", "0")) * len(id)
        return [float(row % 5 < 2 + place % 2) for place, row in enumerate(id, start)]


def trainer(model, reward, table, kind=CurriculumGRPOTrainer, groups=4, given=None, **settings):
    defaults = {
        "per_device_train_batch_size": groups * GROUP // int(os.environ.get("WORLD_SIZE", "1")),
        "num_generations": GROUP,
        "max_completion_length": 2,
        "gradient_checkpointing": False,
        "bf16": False,
        "use_cpu": True,
        "save_strategy": "no",
        "report_to": "none",
        "disable_tqdm": True,
    }
    args = trl.GRPOConfig("out", **defaults | settings)
    return kind(model, reward, args, table, **given or {})


def long_run(model, judge, source):
    """An odd number of groups, so that one of them lies across two processes."""
    settings = {"max_steps": 12, "save_strategy": "steps", "save_steps": 5}
    if source == "dataset":
        return trainer(model, judge, prompts(500), groups=15, **settings)
    given = {"curriculum": dred.Curriculum(dred.Parameters({"digits": range(1, 6)})), "make": made}
    return trainer(model, judge, None, groups=15, given=given, **settings)


class Doomed(Judge):
    def __call__(self, id, **_):
        if len(self.batches) == 7:
            os.kill(os.getpid(), signal.SIGKILL)
        return super().__call__(id)


if __name__ == "__main__":
    model, source, mode = sys.argv[1:]
    judge = Doomed() if mode == "die" else Judge()
    long_run(model, judge, source).train(resume_from_checkpoint=mode == "resume" or None)
    Path(f"batches-{os.environ['RANK']}.json").write_text(json.dumps(judge.batches))
