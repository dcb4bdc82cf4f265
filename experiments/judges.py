"""Record judges' AUC on their test games, over many draws of the clips that do not fit.

python -m experiments.judges docs/results/judges.csv relatedness ...
"""

import argparse
from pathlib import Path

import numpy as np

from dred.instructions.clips import read_clips
from dred.instructions.fitting import measure, pairs
from dred.instructions.judge import load_judge
from experiments.rows import add_row

DRAWS = 30


def row(folder: Path) -> dict[str, object]:
    judge = load_judge(folder)
    frame, clips = read_clips(folder / "examples.csv", ("game", "instruction", "actions"))
    tested, fits = (frame["split"] == "test").to_numpy(), (frame["fits"] == "1").to_numpy()
    draws = (pairs(clips[tested & fits], np.random.default_rng(seed)) for seed in range(DRAWS))
    aucs = [measure(judge, *draw)["auc"] for draw in draws]
    own = measure(judge, clips[tested], fits[tested])["auc"]
    found = {"mean_auc": np.mean(aucs), "deviation": np.std(aucs), "printed_auc": own}
    return {"model": judge.about.kind, "members": judge.about.members, **found}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    parser.add_argument("judges", type=Path, nargs="+")
    given = parser.parse_args()
    for path in given.judges:
        add_row(given.csv, row(path), ["model", "members"])
