import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from helpers import quiet_ray, same, weights

from dred import open_dataset, runs

JOBS = [("plr", 1), ("el_dred", 1)]
LAUNCHERS = {
    "joblib": ["hydra.launcher.n_jobs=2"],
    "submitit_local": [],
    "ray": [
        "+hydra.launcher.ray.init._node_ip_address=127.0.0.1",
        "+hydra.launcher.ray.init.include_dashboard=false",
        "+hydra.launcher.ray.init.num_cpus=2",
        "+hydra.launcher.ray.init.object_store_memory=100000000",
        "hydra.launcher.ray.init.address=local",
    ],
}


def sweep(launcher, *arguments):
    pytest.importorskip(launcher.removesuffix("_local"))
    command = [
        sys.executable,
        "-m",
        "dred",
        *arguments,
        f"hydra/launcher={launcher}",
        *LAUNCHERS[launcher],
        "-m",
    ]
    environment = os.environ | quiet_ray()
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=400)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("launcher", LAUNCHERS)
@pytest.mark.slow
def test_a_sweep_gives_the_weights_of_single_jobs(cli, launcher):
    for method, seed in JOBS:
        cli(f"train method={method} seed={seed} log_dir=single")
    sweep(launcher, "train", "preset=smoke", "method=plr,el_dred", "seed=1", "threads=1")
    assert [path.name for path in Path("datasets").glob("[!.]*")] == ["cave_escape_8_4ts_varp"]
    for method, seed in JOBS:
        name = f"{method}-smoke-seed{seed}"
        assert same(weights(f"runs/{name}"), weights(f"single/{name}"))


def test_a_failed_job_loses_no_other_and_only_it_runs_again(cli):
    line = "train -m method=plr xpid=lr student.ppo.lr=0.1,-1,0.2"
    assert "student.ppo.lr=-1" in cli.fails(line)
    assert sorted(path.parent.name for path in Path("runs").glob("*/model.tar")) == [
        f"lr-plr-smoke-student.ppo.lr={lr}-seed0" for lr in (0.1, 0.2)
    ]
    assert cli(line.replace("-1", "0.3")).count("finished already") == 2


@pytest.mark.slow
def test_a_dataset_spreads_over_jobs(cli, domain):
    cli("generate dataset=cave_escape_8_4ts_varp datasets_root=whole")
    sweep("joblib", "generate", "dataset=cave_escape_8_4ts_varp", "parts=2", "part=0,1")
    spread, whole = (
        open_dataset(Path(root) / "cave_escape_8_4ts_varp", domain)
        for root in ("datasets", "whole")
    )
    assert spread.digest == whole.digest


def test_an_interpolated_name_is_used_as_it_is(cli):
    cli("train -m method=plr updates=1 seed=3 xpid=s${seed}")
    assert Path("runs/s3/model.tar").exists()


SEARCH = (
    "train -m method=uniform updates=1 hydra/sweeper=optuna hydra.sweeper.n_jobs=1 "
    "hydra.sweeper.storage=sqlite:///search.db hydra.sweeper.study_name=s "
    "hydra.sweeper.n_trials=4 hydra.sweeper.sampler.seed=1"
)


@pytest.fixture
def study():
    import optuna

    optuna.logging.disable_default_handler()  # it would keep one test's standard error
    return lambda: optuna.load_study("s", "sqlite:///search.db")


def test_a_search_maximises_and_goes_on_after_a_failed_trial(cli, study):
    assert "not finite" in cli.fails(SEARCH, "student.ppo.lr=0.001,0.02,1e30")
    diverged = [trial.params["student.ppo.lr"] > 1 for trial in study().trials]
    assert len(diverged) == 4
    assert any(diverged[:-1])
    assert [trial.state.name == "FAIL" for trial in study().trials] == diverged
    assert study().direction.name == "MAXIMIZE"
    (results,) = Path("runs/.sweeps").glob("*/optimization_results.yaml")
    assert yaml.safe_load(results.read_text())["best_value"] == runs()["score"].max()
    assert "direction" in cli.fails(SEARCH, "seed=1,2", "hydra.sweeper.direction=minimize")


def test_a_search_with_nothing_to_compare_trains_nothing(cli, study):
    assert "held_out_interval" in cli.fails(SEARCH, "seed=1,2", "held_out_interval=0")
    assert not list(Path("runs").glob("[!.]*"))
    assert {trial.state.name for trial in study().trials} == {"FAIL"}


def test_plugin_defaults_give_way_to_a_users_files(cli):
    def shown(*words):
        return yaml.safe_load(cli("train --cfg hydra", *words))["hydra"]

    assert shown("hydra/launcher=submitit_slurm")["launcher"]["max_num_timeout"] == 20
    Path("mine/hydra/sweeper").mkdir(parents=True)
    for more, direction in (("", "maximize"), ("direction: minimize", "minimize")):
        Path("mine/hydra/sweeper/own.yaml").write_text(f"defaults: [optuna, _self_]\n{more}")
        assert shown("hydra/sweeper=own", "--config-dir=mine")["sweeper"]["direction"] == direction
