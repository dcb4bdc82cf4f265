"""How this folder was made, by release eed5394 and from this folder. Never run it again here."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import dred
from dred.cli.main import main

rng = np.random.default_rng(0)
rows = pd.DataFrame({"gravity": rng.uniform(6, 12, 28).round(2), "split": ["train"] * 24 + ["test"] * 4})
words = {"kinematics_integrator": ["euler", "other"] * 14, "night": ["TRUE", "FALSE", "FALSE", "TRUE"] * 7}
rows.assign(**words).to_csv("words.csv", index=False)
rows.assign(windy=[0, 1] * 14).to_csv("ones.csv", index=False)
rows.assign(gravity=[7.5] * 16 + list(rows.gravity[16:])).to_csv("repeats.csv", index=False)

for name, *rest in map(str.split, Path("commands.txt").read_text().splitlines()):
    line = [*rest, f"xpid={name}", "threads=1"]
    dred.train(overrides=[*line, "log_dir=finished"])
    dred.train(overrides=[*line, "log_dir=unfinished"], callbacks=[lambda row: row["update"] < 3])
for state in ("finished", "unfinished"):
    assert not main(["eval", f"base_path={state}", "trust=[windy]", "threads=1"])
    shutil.move("results/model.csv", f"{state}_model.csv")
    shutil.rmtree("results")
