"""Curricula of c8b6300 that trained on rows which are now held out. Run it with that release."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import dred

NAMES = [f"{m}-{kind}" for m in ("frontier", "plr") for kind in ("labels", "files", "topics")]
LABELS = ["train", "gsm8k_test", "test", "train", "train_holdout", "train"]


def curriculum(name, folder, column="split"):
    method, kind = name.split("-")
    if kind == "files":
        for file, width in {"a.txt": 3, "testing.txt": 9, "z.txt": 6}.items():
            levels = (f"S{'.' * n}G\n" for n in range(width, width + 3))
            Path(folder, file).write_text("\n".join(levels))
        frontier = dred.methods.Frontier(generator=None)
        return dred.Curriculum(dred.Tiles(), frontier if method == "frontier" else method, folder)
    labels = LABELS * 4 if kind == "labels" else ["sums", "words"] * 12
    key = "split" if kind == "labels" else column
    return dred.Curriculum(None, method, [{"n": n, key: label} for n, label in enumerate(labels)])


def drive(curriculum, turns):
    for turn in range(turns):
        batch = curriculum.sample(7)
        solved = np.random.default_rng(turn).random(7) < batch.index % 5 / 4
        curriculum.report(batch.ids, returns=solved, lengths=[1] * 7)


if __name__ == "__main__":
    stored = {}
    for name in NAMES:
        with tempfile.TemporaryDirectory() as folder:
            drive(made := curriculum(name, folder), 23)
            known = made.table()[["visits", "probability"]].to_dict("list")
            stored[name] = {"state": made.state_dict(), "rows": made.table().index.tolist(), **known}
    Path(sys.argv[1]).write_text(json.dumps(stored))
