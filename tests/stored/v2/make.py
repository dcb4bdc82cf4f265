"""How this folder was made, by release eed5394 and from this folder. Never run it again here.

    PYTHONPATH=RELEASE python make.py RELEASE inputs judges runs curricula interface tidy
"""

import ast
import inspect
import json
import re
import shutil
import sys
import tarfile
from importlib import import_module
from pathlib import Path

import driver
import numpy as np
import pandas as pd
import torch
import yaml
from omegaconf import OmegaConf

import dred
from dred.cli.main import main
from dred.config.jobs import compose
from dred.config.loader import Loader
from dred.core.deeds import DEEDS
from dred.nn.devices import tune_process
from dred.rewards.judge import load_judge
from dred.support.components import flatten

RELEASE = Path(sys.argv[1]).resolve()
assert Path(dred.__file__).resolve().is_relative_to(RELEASE)
tune_process()


def write(name, rows):
    Path(name).write_text("".join(" ".join(row) + "\n" for row in rows))


def inputs():
    import transformers
    from tokenizers import ByteLevelBPETokenizer

    rng = np.random.default_rng(0)
    table = {"g": rng.uniform(6, 12, 28).round(2), "max_speed": rng.integers(2, 10, 28)}
    pd.DataFrame(table | {"split": ["train"] * 24 + ["test"] * 4}).to_csv("pendulums.csv", index=False)

    words = "left down right up forward good bad east west north south one two three four Move: ice"
    pairs = ByteLevelBPETokenizer()
    pairs.train_from_iterator([f" {words} hole edge goal"] * 4, 400, special_tokens=["<end>"])
    Path("tiny_model").mkdir()
    pairs.save("tiny_model/tokenizer.json")
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file="tiny_model/tokenizer.json", eos_token="<end>", pad_token="<end>"
    )
    tokenizer.chat_template = "{% for m in messages %}{{ m.content }}\n{% endfor %}"
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 1, "max_position_embeddings": 8192}
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer), eos_token_id=0, initializer_range=0.15, **sizes, **heads
    )
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained("tiny_model")
    tokenizer.save_pretrained("tiny_model")


def _make_compressible(folder):
    """The smallest judge takes 1 MB. Round its weights to few values, and save it again."""
    judge = load_judge(folder)
    for name, weight in judge.model.state_dict().items():
        if "own_words" in name:
            weight[len(judge.tokenizer) :] = 0  # no token reads these rows
        if weight.ndim > 1:
            step = weight.abs().max() / 3
            weight.copy_((weight / step).round() * step + 0.0)
    shutil.rmtree(folder)
    folder.mkdir()
    judge.save(folder)


def judges():
    rng, ways = np.random.default_rng(0), ("left", "right", "up")
    clips = pd.DataFrame(
        {"game": n % 6, "clip": n, "instruction": f"go {ways[way]}"}
        | {"actions": " ".join(map(str, rng.choice([0, way + 1, way + 1], 9)))}
        for n, way in enumerate(rng.integers(0, 3, 120))
    )
    clips.to_csv("clips.csv", index=False)
    asked = clips[:8].assign(instruction=["go left", "go up"] * 4)
    asked[["instruction", "actions"]].to_csv("asked.csv", index=False)
    for kind in ("frequency", "sequence"):
        settings = {"epochs": 24, "batch_size": 16, "lr": 3e-3, "actions": len(DEEDS), "threads": 1}
        out = f"judges/{kind}"
        dred.fit_reward(data="clips.csv", encoder="tiny_model", model=kind, out=out, **settings)
        _make_compressible(Path(out))
        dred.judge(model=out, data="asked.csv", out=f"{out}.csv")


def runs():
    for name, *rest in map(str.split, Path("commands.txt").read_text().splitlines()):
        words, last = [*rest, f"xpid={name}", "threads=1"], {"grpo": 2, "actor_critic": 1}.get(name, 3)
        if Path("unfinished", name, "model.tar").exists():
            continue
        dred.train(overrides=[*words, "log_dir=finished"])
        words.append("log_dir=unfinished")
        dred.train(overrides=words, callbacks=[lambda row: row["update"] < last])
        if name == "actor_critic":  # and on, into the middle of its second update
            dred.train(overrides=[*words, "until=estimate"])
    for state in ("finished", "unfinished"):
        assert not main(["eval", f"base_path={state}", "trust=[tiny_model]", "threads=1"])
        shutil.move("results/model.csv", f"{state}_model.csv")
        shutil.rmtree("results")


def curricula():
    Path("curricula").mkdir(exist_ok=True)
    for name in driver.NAMES:
        curriculum = driver.curriculum(name)
        drawn, pending = driver.drive(curriculum, range(40))
        parts, turn = [drawn], 40
        has_trials = not drawn["learn"].all()
        while has_trials and not curriculum._owed.total():  # until a trial is open
            drawn, pending = driver.drive(curriculum, [turn], pending)
            parts, turn = [*parts, drawn], turn + 1
        curriculum.save(f"curricula/{name}.tar")
        parts.append(driver.drive(curriculum, range(turn, turn + 60), pending)[0])
        levels, chances = curriculum.distribution()
        np.savez_compressed(
            f"curricula/{name}.npz",
            **{key: np.concatenate([part[key] for part in parts]) for key in drawn},
            saved_at=turn,
            pending_ids=[level for level, _ in pending],
            pending_chances=[chance for _, chance in pending],
            final_steps=curriculum.steps,
            final_data=levels.data,
            final_chances=chances,
        )
        print(name, turn, has_trials, curriculum.stats)


def _defined(path):
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            for target in getattr(node, "targets", None) or [node.target]:
                names = (n for n in ast.walk(target) if isinstance(n, ast.Name))
                yield from (n.id for n in names if isinstance(n.ctx, ast.Store))


def _public(names):
    return sorted({name for name in names if not name.startswith("_")})


def _parameters(function):
    """As in a `def`, with a bare = for each default."""
    bare = [
        p.replace(annotation=p.empty, default=p.empty if p.default is p.empty else 0)
        for p in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(bare))[1:-1].replace("=0", "=").replace(",", "").split()


def interface():
    exported = {name: import_module(name).__all__ for name in ("dred", "dred.integrations")}
    names = []
    for path in sorted(RELEASE.glob("dred/**/*.py")):
        module = ".".join(path.relative_to(RELEASE).with_suffix("").parts).removesuffix(".__init__")
        if "._" not in module:
            names.append([module, *_public([*_defined(path), *exported.get(module, ())])])
    write("names.txt", names)

    members, signatures = [], []
    made = {"Curriculum": driver.curriculum("plr"), "Run": dred.Run("finished/cave")}
    for module, name in ((m, name) for m in exported for name in sorted(exported[m])):
        thing, full = getattr(import_module(module), name), f"{module}.{name}"
        if not inspect.isclass(thing):
            signatures.append([full, *_parameters(thing)])
            continue
        ours = [base for base in thing.__mro__ if base.__module__.startswith("dred.")]
        found = [key for base in ours for key in (*vars(base), *inspect.get_annotations(base))]
        members.append([full, *_public([*found, *(vars(made[name]) if name in made else ())])])
        if not getattr(thing, "_is_protocol", False) and not issubclass(thing, Exception):
            signatures.append([full, *_parameters(thing)])
        for key in _public(found):
            if inspect.isroutine(method := getattr(thing, key, None)) and callable(method):
                signatures.append([f"{full}.{key}", *_parameters(method)])
    write("members.txt", members)
    write("parameters.txt", signatures)

    conf, loader = RELEASE / "conf", Loader()
    texts = "".join(path.read_text() for path in conf.rglob("*.yaml"))
    write("targets.txt", ([t] for t in sorted(set(re.findall(r"_target_: (dred[\w.]+)", texts)))))

    def options(group):
        return sorted(path.stem for path in (conf / group).glob("*.yaml"))

    lines = [[command] for command in options(".") if command not in ("common", "testing")]
    for group in ("method", "domain", "student", "preset", "reward"):
        for option in options(group):
            speaks = option in ("grpo", "language_actor_critic", "prompting")
            lines.append(["train", f"{group}={option}", *["domain=frozen_lake"] * speaks])
    lines += [["pretrain", f"vae={option}"] for option in options("vae")]
    lines += [["curriculum", f"method={option}"] for option in options("method")]
    keys = []
    for command, *words in lines:
        found = flatten(OmegaConf.to_container(loader.compose(command, words)))
        keys.append([command, *words, "|", *(key for key in found if not key.startswith("hydra."))])
    write("keys.txt", keys)

    lines = [f"train preset={p} method={m}" for p in ("fast", "paper") for m in options("method")]
    lines += [f"curriculum method={m}" for m in options("method") if m not in ("paired", "minimax")]
    teachers = {line: compose(line.split()[0], line.split()[1:]).config["teacher"] for line in lines}
    Path("teachers.yaml").write_text(yaml.safe_dump(teachers, sort_keys=False))


def tidy():
    """Give the runs' folder a neutral name, and pack the judges."""
    for path in Path().glob("*finished/*/meta.json"):
        path.write_text(path.read_text().replace(json.dumps(str(Path.cwd()))[:-1], '"/project'))
    for path in Path().rglob(".*.lock"):
        path.unlink()
    with tarfile.open("judges.tar.xz", "w:xz") as archive:
        archive.add("judges", filter=lambda member: member.replace(uname="", gname="", deep=False))
    shutil.rmtree("judges")
    Path("clips.csv").unlink()


for step in sys.argv[2:]:
    globals()[step]()
