"""How configs compose: their order, tuned values and the use of Hydra."""

from pathlib import Path
from textwrap import dedent

import pytest
import yaml
from helpers import CONF, METHODS, ROOT, config, python
from omegaconf import OmegaConf

from dred.cli.main import COMMANDS
from dred.config.jobs import compose
from dred.config.loader import Loader
from dred.support.components import flatten, locate


def options(group):
    return [path.stem for path in (CONF / group).glob("*.yaml")]


def test_every_config_composes_and_names_real_classes():
    lines = [("train", [f"method={name}"]) for name in METHODS]
    lines += [("train", [f"preset={name}", "method=paired"]) for name in options("preset")]
    lines += [
        ("sample", [f"{group}={name}"])
        for group in ("domain", "vae", "generator")
        for name in options(group)
    ]
    lines += [(f"dataset/{name}", []) for name in options("dataset")]
    lines += [(command, []) for command in COMMANDS]
    for command, overrides in lines:
        flat = flatten(OmegaConf.to_container(Loader().compose(command, overrides)))
        assert all(
            callable(locate(value))
            for key, value in flat.items()
            if key.endswith("_target_") and not key.startswith("hydra")
        )


def test_the_bases_for_users_methods_are_the_built_in_ones(tmp_path):
    (tmp_path / "method").mkdir()
    (tmp_path / "method/mine.yaml").write_text("defaults: [parts/dred, /generator@generator: vae]")
    mine, ours = (
        compose("train", method=name, preset="smoke", config_dir=tmp_path)
        for name in ("mine", "vae_dred")
    )
    assert mine.config["teacher"] == ours.config["teacher"]


def test_tuned_values_come_from_the_methods_file_and_yield_to_overrides():
    def temperature(*overrides):
        return compose("train", ["method=plr", *overrides]).config["curriculum"][
            "dataset_temperature"
        ]

    tuned = config("method/plr")["tuned"]["minigrid/fast"]["curriculum"]["dataset_temperature"]
    assert temperature() == tuned != temperature("preset=smoke")
    assert temperature("curriculum.dataset_temperature=7") == 7


MINE = {
    "domain/pond": """
        defaults: [frozen_lake, _self_]
        domain: {max_steps: 9}
        tuned: {fast: {updates: 1, held_out_interval: 1, archive_interval: 1, held_out_levels: 1}}
    """,
    "method/own": """
        defaults: [plr, _self_]
        tuned: {pond/fast: {updates: 2, held_out_interval: 2, archive_interval: 2}}
    """,
    "study": "{defaults: [train, _self_], updates: 3, held_out_interval: 3}",
}
POND = "--config-dir mine domain=pond dataset=lakes method=own preset=fast"


@pytest.fixture
def mine(cli):
    for name, text in MINE.items():
        Path(f"mine/{name}").parent.mkdir(parents=True, exist_ok=True)
        Path(f"mine/{name}.yaml").write_text(dedent(text))


def test_the_order_is_preset_domain_method_primary_config_and_what_is_typed(cli, mine):
    shown = yaml.safe_load(cli(f"train {POND} --config-name study updates=4 --cfg job"))
    keys = "screenshot_interval held_out_levels archive_interval held_out_interval updates"
    assert [shown[key] for key in keys.split()] == [80, 1, 2, 3, 4]
    assert "tuned" not in str(shown)


def test_a_users_tuned_values_count_as_said_and_are_checked(cli, mine):
    assert {"archive_interval", "held_out_levels"} < compose("train", POND.split()).stated.keys()
    for tuned, message in (
        ("{pond/fast: {updats: 2}}", "mine/method/own.yaml: unknown setting updats"),
        ("{pond/fast: {suites: [a]}}", "mine/method/own.yaml: Cannot merge"),
        ("{pond/fast: 2}", "mine/method/own.yaml: write `tuned` as {pond/fast: {key: value}}"),
    ):
        Path("mine/method/own.yaml").write_text(f"defaults: [plr]\ntuned: {tuned}")
        assert message in cli.fails(f"train {POND}")


def test_a_student_with_its_own_preset_is_spared_the_domains_values_for_ppo():
    config = compose("train", domain="frozen_lake", student="grpo", preset="fast").config
    assert (config["updates"], config["domain"]["max_steps"]) == (320, 10)
    assert "ppo" not in config["student"]


def test_a_students_tuned_values_hold_only_in_their_case():
    def student(*overrides):
        return compose("train", overrides).config["student"]

    assert student("student=grpo", "preset=smoke")["groups"] < student("student=grpo")["groups"]
    assert student("student=grpo", "preset=smoke", "student.groups=5")["groups"] == 5
    assert student()["precision"] == "auto"
    for other in ("domain=key_door", "student=long", "preset=paper"):
        assert student(other)["precision"] == "float32"


@pytest.mark.parametrize("group", ["student", "method"])
def test_a_files_cases_for_a_preset_and_for_its_domain_both_hold(tmp_path, group):
    (tmp_path / group).mkdir()
    (tmp_path / f"{group}/own.yaml").write_text(f"""
        defaults: [{"long" if group == "student" else "plr"}]
        tuned:
          minigrid/fast: {{student: {{num_envs: 3}}}}
          fast: {{student: {{num_envs: 2, rollout_steps: 5}}}}
    """)
    student = compose("train", [f"{group}=own"], config_dir=tmp_path).config["student"]
    assert (student["num_envs"], student["rollout_steps"]) == (3, 5)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("method/own", "# @package _global_\ndefaults: [plr]\nstudent: {ppo: {lr: 0.25}}"),
        ("student/fast", "defaults: [long, _self_]\nppo: {lr: 0.25}"),
    ],
)
def test_the_default_students_tuned_values_yield_to_a_users_file(tmp_path, file, text):
    (tmp_path / file).parent.mkdir()
    (tmp_path / f"{file}.yaml").write_text(text)
    ppo = compose("train", [file.replace("/", "=")], config_dir=tmp_path).config["student"]["ppo"]
    assert (ppo["lr"], ppo["minibatches"]) == (0.25, 16)


@pytest.mark.parametrize(
    "change",
    [
        "del Impl._compose_config_from_defaults_list",
        "Impl._compose_config_from_defaults_list = lambda self, tree: None",
    ],
)
def test_a_hydra_that_differs_is_refused_in_one_line(change):
    program = (
        "from hydra._internal.config_loader_impl import ConfigLoaderImpl as Impl\n"
        f"{change}\nfrom dred.cli.main import main\nassert main(['train', '--help']) == 1"
    )
    (line,) = python("-c", program).stderr.splitlines()
    assert "has changed ConfigLoaderImpl._compose_config_from_defaults_list" in line


def test_only_one_module_uses_hydras_private_code():
    sources = (ROOT / "dred").rglob("*.py")
    users = [path.name for path in sources if "hydra._internal" in path.read_text("utf-8")]
    assert users == ["hydra_internals.py"]
