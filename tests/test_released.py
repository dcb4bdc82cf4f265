"""Programs and files of earlier releases keep working.

Release 69d5064 made `stored/v1/kinds`, and eed5394 made `stored/v2`. For each line of its
`commands.txt`, each has a finished run and one that was stopped part way, with their scores. Each
also lists its release's names and keys. eed5394 also made `stored/v2_tables`, of runs on tables
with text, switches and repeated rows, which it read otherwise.
"""

import inspect
import pkgutil
import shutil
import tarfile
from collections import defaultdict
from functools import partial
from importlib import import_module
from importlib.metadata import version
from itertools import takewhile
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from helpers import CONF, ROOT, weights
from omegaconf import OmegaConf

from dred import Curriculum, GymDomain, Levels, Run
from dred.config.jobs import compose
from dred.config.loader import Loader
from dred.config.naming import job_name
from dred.curriculum.buffer import ReplayBuffer
from dred.support.components import flatten, locate
from dred.support.files import fingerprint

STORED = {"v1": ROOT / "tests/stored/v1/kinds", "v2": ROOT / "tests/stored/v2"}
QUOTED = "dataset.path='~/a.txt'"
OWN_FOLDERS = ("datasets_root=datasets", "pretrained_root=pretrained")
STOPPED_AT = {"grpo": 2, "actor_critic": 1}  # the others after update 3


def lines(release, name):
    return [line.split() for line in (STORED[release] / name).read_text().splitlines()]


COMMANDS = {
    (release, name): " ".join(["train", *rest, f"xpid={name}"])
    for release in STORED
    for name, *rest in lines(release, "commands.txt")
}


def unpack(release):
    """Put a release's files in the current folder."""
    shutil.copytree(STORED[release], ".", dirs_exist_ok=True)
    for path in Path().glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(filter="data")
    if release == "v2" and version("transformers").startswith("4."):
        # Transformers 5 saved this model, and 4 knows its tokenizer by another name.
        path = Path("tiny_model/tokenizer_config.json")
        path.write_text(path.read_text().replace("TokenizersBackend", "PreTrainedTokenizerFast"))


def find(name):
    """What a dotted name stands for, or None."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return None


@pytest.mark.parametrize("release", STORED)
def test_every_name_imports(release):
    missing = []
    for module, *names in lines(release, "names.txt"):
        try:
            found = import_module(module)
        except ModuleNotFoundError as error:
            missing.append(f"{module} ({error})")
        else:
            missing += [f"{module}.{name}" for name in names if not hasattr(found, name)]
    assert not missing, "\n".join(missing)


@pytest.mark.parametrize(("release", "count"), [("v1", 22), ("v2", 39)])
def test_every_target_is_found(release, count):
    assert sum(callable(locate(target)) for (target,) in lines(release, "targets.txt")) == count


def test_exported_classes_keep_their_members():
    made = {
        "dred.Curriculum": Curriculum(GymDomain("CartPole-v1"), "plr", [1, 2]),
        "dred.GymDomain": GymDomain("CartPole-v1", {"length": (0.2, 1.0)}),
        "dred.Run": Run(STORED["v2"] / "finished/cave"),
    }
    missing = []
    for name, *members in lines("v2", "members.txt"):
        kind = pkgutil.resolve_name(name)
        fields = (field for base in kind.__mro__ for field in inspect.get_annotations(base))
        found = {*dir(made.get(name, kind)), *fields}
        missing += [f"{name}.{member}" for member in members if member not in found]
    assert not missing, "\n".join(missing)


def broken_calls(function, released):
    """Why calls that fitted `released`, words as in `a b= * c= **d`, do not fit `function`."""
    if not callable(function):
        yield "it is gone, or is not a function"
        return
    if released[:1] == ["self"]:
        function, released = partial(function, None), released[1:]
    signature = inspect.signature(function)
    kinds = {parameter.kind for parameter in signature.parameters.values()}
    named = [word for word in released if word[0] not in "*/"]
    in_order = [word.rstrip("=") for word in takewhile(lambda word: word[0] != "*", released)]
    if list(signature.parameters)[: len(in_order)] != in_order:
        yield f"it no longer begins with {', '.join(in_order)}"
    if released and released[-1].startswith("**") and inspect.Parameter.VAR_KEYWORD not in kinds:
        yield f"it takes no {released[-1]}"
    every = [word.rstrip("=") for word in named]
    required = [word for word in named if not word.endswith("=")]
    for positional, keywords in (([], required), ([], every), (in_order, every[len(in_order) :])):
        try:
            signature.bind(*positional, **dict.fromkeys(keywords))
        except TypeError as error:
            yield str(error)


def test_exported_functions_take_the_released_arguments():
    domain, broken = GymDomain("CartPole-v1", {"length": (0.2, 1.0)}), set()
    for name, *released in lines("v2", "parameters.txt"):
        function, (owner, _, member) = find(name), name.rpartition(".")
        if owner == "dred.GymDomain" and not callable(function):  # its space decides what it has
            function, released = getattr(domain, member, None), released[1:]
        broken |= {f"{name}: {reason}" for reason in broken_calls(function, released)}
    assert not broken, "\n".join(sorted(broken))


def test_a_subclass_prepares_every_level():
    class Heavy(GymDomain):
        def prepare(self, env, level):
            super().prepare(env, level)
            env.unwrapped.gravity = 20 * level[0]

    domain = Heavy("CartPole-v1", {"length": (0.2, 1.0)})
    for length in (0.25, 0.75):
        env = domain.make()
        env.reset(options={"level": Levels.of([[length]])})
        assert (env.unwrapped.length, env.unwrapped.gravity) == (length, 20 * length)


def test_every_config_key_exists():
    wanted = defaultdict(set)
    for words in (words for release in STORED for words in lines(release, "keys.txt")):
        split = words.index("|")
        wanted[tuple(words[:split])].update(words[split + 1 :])
    missing = []
    for (command, *overrides), keys in wanted.items():
        config = OmegaConf.to_container(Loader().compose(command, overrides))
        if lost := keys - set(flatten(config)):
            missing.append(" ".join([command, *overrides, "lacks", *sorted(lost)]))
    assert not missing, "\n".join(missing)


def test_every_method_keeps_its_settings():
    changed = []
    for line, teacher in yaml.safe_load((STORED["v2"] / "teachers.yaml").read_text()).items():
        command, *overrides = line.split()
        today = flatten(compose(command, overrides).config["teacher"])
        for key, then in flatten(teacher).items():
            now = today.get(key, "missing")
            has_moved = key.endswith("_target_") and key in today and locate(now) is locate(then)
            # "Once solved" was a score above 0, and is a rule of its own.
            is_a_rule = (key, then, now) == ("buffer.admit_above", 0.0, None)
            is_a_rule = is_a_rule and today.get("buffer.admit") == "solved"
            if now != then and not has_moved and not is_a_rule:
                changed.append(f"{line}: teacher.{key} was {then}, and is {now}")
    assert not changed, "\n".join(changed)


@pytest.mark.parametrize("state", ["finished", "unfinished"])
@pytest.mark.parametrize("release", STORED)
def test_every_run_gives_its_scores(cli, release, state):
    unpack(release)
    cli(f"eval base_path={state} trust=[tiny_model]", OWN_FOLDERS[0])
    now, then = map(pd.read_csv, ("results/model.csv", f"{state}_model.csv"))
    pd.testing.assert_frame_equal(now.iloc[:, : then.shape[1]], then)


@pytest.mark.parametrize("kind", ["frequency", "sequence"])
def test_a_judge_gives_its_verdicts(cli, kind):
    unpack("v2")
    cli(f"judge model=judges/{kind} data=asked.csv")
    now, then = map(pd.read_csv, ("judged.csv", f"judges/{kind}.csv"))
    pd.testing.assert_frame_equal(now, then, atol=1e-5)


def assert_as_released(folder, name):
    # Equal to the last bit where the matrix routines are those that made the stored runs.
    torch.testing.assert_close(weights(f"{folder}/{name}"), weights(f"finished/{name}"))
    now, then = (pd.read_csv(f"{place}/{name}/logs.csv") for place in (folder, "finished"))
    counts = ["update", "cycle", "train_steps", "scoring_steps", "episodes", "mean_return"]
    counts += list(then.columns.intersection(["shaped_return", "admission_rate", "buffer_size"]))
    pd.testing.assert_frame_equal(now[counts], then[counts], atol=1e-4)


@pytest.mark.parametrize(("release", "name"), COMMANDS)
def test_a_run_resumes_to_the_released_weights(cli, release, name):
    unpack(release)
    assert "finished already" in cli(COMMANDS[release, name], "log_dir=finished", *OWN_FOLDERS)
    cli(COMMANDS[release, name], "log_dir=unfinished", *OWN_FOLDERS)
    assert f"from update {STOPPED_AT.get(name, 3)}" in cli.err
    assert "Training the VAE" not in cli.err
    assert_as_released("unfinished", name)


@pytest.mark.parametrize(
    ("release", "name"),
    [("v1", name) for name in ("uniform", "el_dred", "dr", "sfl", "detours", "easiest", "boids")]
    + [("v2", name) for name in ("table", "evolution")],
)
def test_the_same_command_draws_the_same_seeds(cli, monkeypatch, release, name):
    if name == "table":  # whose repeated row the release counted once
        never = property(lambda _: None, lambda *_: None)
        monkeypatch.setattr(ReplayBuffer, "copies", never, raising=False)
    unpack(release)
    cli(COMMANDS[release, name], *OWN_FOLDERS)
    assert_as_released("runs", name)


def test_runs_on_tables_keep_the_columns_that_they_began_with(cli):
    shutil.copytree(ROOT / "tests/stored/v2_tables", ".", dirs_exist_ok=True)
    cli("eval base_path=unfinished trust=[windy]", OWN_FOLDERS[0])
    now, then = map(pd.read_csv, ("results/model.csv", "unfinished_model.csv"))
    pd.testing.assert_frame_equal(now[then.columns], then)
    for name, *rest in map(str.split, Path("commands.txt").read_text().splitlines()):
        line = " ".join(["train", *rest, f"xpid={name}", *OWN_FOLDERS])
        assert "finished already" in cli(line, "log_dir=finished")
        cli(line, "log_dir=unfinished")
        assert "from update 3" in cli.err
        assert "Training the VAE" not in cli.err
        if name != "ones":  # whose switch was given fractions, which all counted as true
            assert_as_released("unfinished", name)
    pd.read_csv("repeats.csv").assign(tau=0.03).to_csv("repeats.csv", index=False)
    assert "differs in domain.parameters.tau" in cli.fails(line, "log_dir=finished")


def test_a_run_keeps_its_values_when_keys_and_defaults_change(cli):
    unpack("v1")
    shutil.copytree(CONF, "later")
    student = yaml.safe_load(Path("later/student/smoke.yaml").read_text())
    student["ppo"] |= {"lr": 0.5, "added_later": True}
    Path("later/student/smoke.yaml").write_text(yaml.safe_dump(student))
    with Path("later/train.yaml").open("a") as file:
        file.write("added_later: 1\n")
    line = (COMMANDS["v1", "sfl"], "log_dir=unfinished", *OWN_FOLDERS, "--config-path=later")
    assert "student.ppo.lr (0.003 there, 0.2 here)" in cli.fails(*line, "student.ppo.lr=0.2")
    cli(*line)
    assert "keeps its stored student.ppo.lr" in cli.err
    assert_as_released("unfinished", "sfl")


@pytest.mark.parametrize(
    ("overrides", "name"),
    [
        ("held_out=train updates=3", "vae_dred-fast-held_out=train,updates=3-seed0"),
        ("seed=4 dataset.seed=${seed}", "vae_dred-fast-dataset.seed=4-seed4"),
        ("dataset.path=~/a.txt", f"vae_dred-fast-{fingerprint(QUOTED)[:8]}-seed0"),
    ],
)
def test_a_command_finds_its_run_under_the_released_name(overrides, name):
    assert job_name(compose("train", overrides.split())) == name
