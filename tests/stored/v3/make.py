"""How this folder was made, by release c8b6300 and from this folder. Never run it again here.

    PYTHONPATH=RELEASE python make.py RELEASE inputs curricula earlier saved runs tidy
"""

import json
import runpy
import shutil
import sys
import tarfile
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import driver
import numpy as np
import pandas as pd

import dred
from dred.cli.main import main
from dred.nn.devices import tune_process

RELEASE = Path(sys.argv[1]).resolve()
assert Path(dred.__file__).resolve().is_relative_to(RELEASE)
tune_process()


def inputs():
    rng = np.random.default_rng(0)
    tracks = pd.DataFrame({"length": rng.uniform(1, 4, 24).round(2), "laps": rng.integers(1, 3, 24)})
    tracks["surface"] = rng.choice(["grass", "ice", "mud"], 24)
    tracks["windy"] = rng.choice(["yes", "no"], 24)
    beyond = tracks[:4].assign(length=[0.5, 4.5, 5.0, 2.0], split="test")
    tracks = pd.concat([tracks, tracks[:2], tracks[:1]]).assign(split="train")
    pd.concat([tracks, beyond]).to_csv("tracks.csv", index=False)

    table = {"g": rng.uniform(6, 12, 20).round(2), "max_speed": rng.integers(2, 10, 20)}
    table["split"] = ["train"] * 16 + ["test"] * 4
    pd.DataFrame(table).to_csv("pendulums.csv", index=False)

    tasks = pd.DataFrame({"prompt": driver.WORDS, "difficulty": rng.integers(1, 9, 30)})
    tasks["topic"], tasks["hint"] = rng.choice(["sums", "code"], 30), rng.choice(["yes", "no"], 30)
    tasks["split"] = ["train"] * 26 + ["test"] * 4
    pd.concat([tasks, tasks[:2]]).to_csv("tasks.csv", index=False)

    walks = []
    for _ in range(16):
        cells = rng.permutation(list("@*##-----")).reshape(3, 3)
        walks.append("\n".join(map("".join, np.pad(cells, 1, constant_values="#"))) + "\n")
    Path("walks.txt").write_text("\n".join(walks))
    shutil.copytree(RELEASE / "tests/stored/v2/datasets/tiny", "datasets/tiny", dirs_exist_ok=True)


def curricula():
    Path("curricula").mkdir(exist_ok=True)
    for name in driver.NAMES:
        if Path(f"curricula/{name}.json").exists():
            continue
        curriculum, turn = driver.curriculum(name), 4 if "young" in name else 40
        pending, learn = driver.drive(curriculum, name, range(turn))
        if "added" in name:
            driver.add(curriculum, name)
            pending, turn = driver.drive(curriculum, name, range(40, 50), pending)[0], 50
        while not all(learn) and not curriculum._owed.total():  # until a trial is open
            pending, turn = driver.drive(curriculum, name, [turn], pending)[0], turn + 1
        if "json" in name:
            Path(f"curricula/{name}.state").write_text(json.dumps(curriculum.state_dict()))
        else:
            curriculum.save(f"curricula/{name}.tar")
        known = driver.learned(curriculum) | {"turn": turn, "pending": pending}
        Path(f"curricula/{name}.json").write_text(json.dumps(known))
        print(name, turn, "trials" * (not all(learn)), curriculum.stats, flush=True)


def earlier():
    """What this release finds in the states of `v2`, which kept no such record."""
    found, folder = {}, RELEASE / "tests/stored/v2"
    theirs = runpy.run_path(str(folder / "driver.py"))
    with TemporaryDirectory() as copy, chdir(shutil.copytree(folder, copy, dirs_exist_ok=True)):
        for name in theirs["NAMES"]:
            curriculum = theirs["curriculum"](name)
            curriculum.load(f"curricula/{name}.tar")
            known = driver.learned(curriculum)
            found[name] = {key: known[key] for key in ("steps", "levels", "ids", "chances")}
    Path("curricula/v2.json").write_text(json.dumps(found))


def saved():
    for name in ("frontier-tasks", "frontier-table", "frontier-tiles"):
        curriculum, rng = driver.curriculum(name), np.random.default_rng(0)
        driver.drive(curriculum, name, range(30))
        scores = pd.DataFrame({"steps": [200] * 12 + [400] * 12, "dataset": ["near", "far"] * 12})
        scores["length"], scores["solved"] = rng.uniform(1, 4, 24).round(2), rng.random(24) < 0.6
        curriculum.save_run(f"saved/scored/{name}", scores.assign(**{"return": 0.5 * scores.solved}))
        curriculum.save_run(f"saved/unscored/{name}", label="mine")


def runs():
    for name, *rest in map(str.split, Path("commands.txt").read_text().splitlines()):
        words = [*rest, f"xpid={name}", "threads=1"]
        if Path("unfinished", name, "model.tar").exists():
            continue
        dred.train(overrides=[*words, "log_dir=finished"])
        words.append("log_dir=unfinished")
        dred.train(overrides=words, callbacks=[lambda row: row["update"] < 3])
    for state in ("finished", "unfinished"):
        assert not main(["eval", f"base_path={state}", "trust=[games]", "threads=1"])
        shutil.move("results/model.csv", f"{state}_model.csv")
        shutil.rmtree("results")


def tidy():
    """Give the runs' folder a neutral name, and pack what was made."""
    for path in Path().glob("*finished/*/meta.json"):
        path.write_text(path.read_text().replace(json.dumps(str(Path.cwd()))[:-1], '"/project'))
    for path in Path().rglob(".*.lock"):
        path.unlink()
    for folder in ("finished", "unfinished", "curricula", "saved", "datasets", "pretrained"):
        with tarfile.open(f"{folder}.tar.xz", "w:xz") as archive:
            archive.add(folder, filter=lambda file: file.replace(uname="", gname="", deep=False))
        shutil.rmtree(folder)


for step in sys.argv[2:]:
    globals()[step]()
