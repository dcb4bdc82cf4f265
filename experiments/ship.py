"""Cut a finished run down to what `dred eval` needs.

python -m experiments.ship runs/best/vae_dred-best-seed0 pretrained/vae_dred
"""

import argparse
from pathlib import Path

import pandas as pd

from dred.data.runs import RunFolder
from dred.nn.checkpoints import load_state, save_state


def ship(source: RunFolder, out: RunFolder) -> None:
    state, meta = load_state(source.checkpoint()), source.meta()
    del meta["dataset_path"]
    out.start(source.config() | {"xpid": out.name}, meta)
    no_levels = {name: array[:0] for name, array in state["curriculum"].items()}
    save_state(
        out.checkpoint(),
        {"counters": state["counters"], "weights": state["weights"], "curriculum": no_levels},
    )
    pd.read_csv(source.logs).dropna(subset="held_out_return").to_csv(out.logs, index=False)
    out.finish()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    if arguments.out.exists():
        parser.error(f"{arguments.out} exists already")
    ship(RunFolder(arguments.source), RunFolder(arguments.out))
