"""Train under each sampler, and add a row for each run to a CSV file. Finished runs are skipped.

python -m experiments.prompts runs/prompts docs/results/prompts.csv many uniform,frontier 0,1,2
"""

import argparse
import gc
from itertools import product
from pathlib import Path

import pandas as pd

from dred.nn.devices import tune_process
from experiments.prompts import tiny
from experiments.prompts.runs import Setup, run
from experiments.rows import add_row

SETUPS = {
    "many": Setup(prompts=2400),
    "noisy": Setup(prompts=2400, coins=0.05),
    "fraction": Setup(prompts=24_000),
    "generators": Setup(completion_tokens=11),
    "smollm2": Setup(
        steps=60,
        groups=8,
        group_size=4,
        learning_rate=2e-3,
        completion_tokens=11,
        held_out=300,
        scorings=2,
        pretrained="HuggingFaceTB/SmolLM2-135M-Instruct",
        wording="<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\nThe answer is",
    ),
}
KEYS = ["setup", "sampler", "seed"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="the small model's folder; it is taught if absent")
    parser.add_argument("csv", type=Path)
    for name in ("setups", "samplers", "seeds"):
        parser.add_argument(name, type=lambda text: text.split(","), help="with commas")
    parser.add_argument("--part", choices=["test", "validation"], default="test")
    given = parser.parse_args()
    tune_process()
    gc.freeze()
    done = pd.read_csv(given.csv)[KEYS].to_numpy().tolist() if given.csv.exists() else []
    for seed, name, sampler in product(map(int, given.seeds), given.setups, given.samplers):
        if (key := [name, sampler, seed]) in done:
            continue
        setup = SETUPS[name]
        if not (setup.pretrained or (given.model / "model.safetensors").exists()):
            tiny.teach(given.model)
        row = run(setup.pretrained or str(given.model), setup, sampler, seed, given.part)
        add_row(given.csv, dict(zip(KEYS, key, strict=True)) | row, KEYS)


if __name__ == "__main__":
    main()
