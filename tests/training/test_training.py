import errno
import os
import signal
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import (
    METHODS,
    ROOM,
    ROOT,
    assert_same_run,
    in_child,
    replayed,
    same,
    signal_after,
    weights,
)

from dred.nn import ppo
from dred.nn.checkpoints import load_state
from dred.support.files import locked

POLES = "domain=gym domain.env=CartPole-v1 +domain.parameters.length=[0.2,1.0]"
NEEDS = {"adr": POLES, "alp_gmm": POLES, "ladder": "teacher.by=shortest_path"}


@pytest.mark.parametrize("method", METHODS)
def test_every_method_trains_and_resumes_exactly_after_sigkill(cli, method):
    core = "gru" if METHODS.index(method) % 2 else "lstm"
    line = f"train method={method} student.network.core={core} domain.max_steps=60"
    line += " " + NEEDS.get(method, "")
    cli(line, "xpid=whole")
    assert pd.read_csv("runs/whole/logs.csv")["update"].tolist() == [1, 2, 3, 4, 5, 6]
    assert (
        in_child(cli.arguments(line, "xpid=killed"), signal_after(3, signal.SIGKILL))
        == -signal.SIGKILL
    )
    cli(line, "xpid=killed")
    assert "from update 2" in cli.err
    assert_same_run("runs/whole", "runs/killed")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_exits(cli, number):
    assert (
        in_child(cli.arguments("train method=el_dred xpid=cut"), signal_after(3, number))
        == 128 + number
    )
    assert load_state(Path("runs/cut/model.tar"))["counters"]["updates"] == 3
    cli("train method=el_dred xpid=cut")
    cli("train method=el_dred xpid=whole")
    assert_same_run("runs/whole", "runs/cut")


def test_a_failing_write_loses_nothing(cli, monkeypatch):
    write = Path.write_bytes

    def fill_the_disk(path, data):
        if "model.tar" in path.name and Path("runs/cut/model.tar").exists():
            write(path, data[:100])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return write(path, data)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_the_disk)
        assert "model.tar: No space left" in cli.fails("train method=plr xpid=cut")
    assert not list(Path("runs/cut").glob(".*"))
    cli("train method=plr xpid=cut")
    cli("train method=plr xpid=whole")
    assert_same_run("runs/whole", "runs/cut")


@pytest.mark.parametrize("threads", [1, 2])
def test_the_seed_decides_the_weights(cli, threads):
    for xpid, seed in (("a", 0), ("b", 0), ("c", 1)):
        cli(f"train method=vae_dred xpid={xpid} seed={seed} threads={threads}")
    assert same(weights("runs/a"), weights("runs/b"))
    assert not same(weights("runs/a"), weights("runs/c"))


def test_the_run_folder(cli):
    cli("train method=vae_dred xpid=007 tensorboard=true")
    run = Path("runs/007")
    expected = (
        "config.yaml dred_run.json history.csv logs.csv meta.json model.tar model_3.tar "
        "model_6.tar screenshots tensorboard"
    )
    assert sorted(path.name for path in run.iterdir()) == expected.split()
    assert (run / "screenshots/update_6.png").exists()
    logs = pd.read_csv(run / "logs.csv")
    columns = (
        "mean_return sps policy_loss value_loss dataset_share admission_rate solvable_share "
        "level_shortest_path"
    )
    assert set(columns.split()) < set(logs)
    assert logs["train_steps"].tolist() == [1024 * n for n in range(1, 7)]
    assert (logs["scoring_steps"].diff()[1:] > 0).all()
    assert logs["eta"].tolist() == pytest.approx([n / 6 for n in range(6)], abs=1e-5)
    assert logs.dropna(subset="held_out_return")["update"].tolist() == [3, 6]

    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("eta")
    assert [event.value for event in events] == pytest.approx(logs["eta"].tolist(), abs=1e-5)


def test_archives_can_count_cycles(cli):
    cli("train method=robust_plr xpid=r checkpoint_basis=cycles")
    counters = load_state(Path("runs/r/model_3.tar"))["counters"]
    assert counters["updates"] < counters["cycles"] == 3


def test_a_finished_run_is_skipped_and_another_config_is_refused(cli):
    cli("train method=plr xpid=r")
    saved = Path("runs/r/model.tar").stat().st_mtime_ns
    assert "finished already" in cli("train method=plr xpid=r checkpoint_interval=5")
    error = cli.fails("train method=plr xpid=r seed=1 student.ppo.lr=0.1")
    assert "seed (0 there, 1 here)" in error
    assert "student.ppo.lr" in error
    assert "num_envs" in cli.fails("train method=plr xpid=r overwrite=true student.num_envs=0")
    assert Path("runs/r/model.tar").stat().st_mtime_ns == saved
    cli("train method=plr xpid=r overwrite=true updates=2")
    assert len(pd.read_csv("runs/r/logs.csv")) == 2
    assert not Path("runs/r/model_3.tar").exists()


def test_changed_levels_stop_a_resume(cli):
    Path("mine.txt").write_text(ROOM)
    line = "train method=el_dred dataset.path=mine.txt xpid=r held_out=train"
    assert in_child(cli.arguments(line), signal_after(3, signal.SIGTERM)) == 143
    Path("mine.txt").write_text(ROOM.replace("m", "."))
    assert "differs in dataset" in cli.fails(line)


def test_two_processes_cannot_write_one_run(cli):
    with locked(Path("runs/r")):
        assert "another process is writing" in cli.fails("train method=plr xpid=r")


def test_a_non_finite_loss_keeps_the_last_good_checkpoint(cli, monkeypatch):
    update = ppo.PPO.update

    def turns_nan(self, rollout, progress, rng):
        if progress >= 0.5:
            rollout.advantages[0, 0] = torch.nan
        return update(self, rollout, progress, rng)

    monkeypatch.setattr(ppo.PPO, "update", turns_nan)
    assert "update 4: the loss or its gradient is not finite" in cli.fails(
        "train method=plr xpid=r"
    )
    assert all(tensor.isfinite().all() for tensor in weights("runs/r").values())


def test_fine_tuning_starts_from_the_other_runs_weights(cli):
    cli("train method=plr xpid=first")
    cli("train method=dr xpid=second seed=5 finetune_from=runs/first student.ppo.lr=1e-9")
    torch.testing.assert_close(weights("runs/second"), weights("runs/first"))
    assert "do not fit" in cli.fails(
        "train method=dr finetune_from=runs/first student.network.hidden=32"
    )


def test_the_example_method(cli):
    cli("train method=detours xpid=r updates=20 --config-dir", ROOT / "examples/my_method")
    assert "mirror" in replayed("runs/r")["generated"]["info"]["origin"]
    cli("eval xpid=r")


def test_the_paper_preset(cli):
    cli(
        "train method=plr preset=paper dataset=cave_escape_8_4ts_varp updates=1 "
        "held_out=test xpid=r"
    )
    assert sum(tensor.numel() for tensor in weights("runs/r").values()) == 433_953
    assert pd.read_csv("runs/r/logs.csv")["train_steps"].tolist() == [36 * 256]


def test_overlapping_threads_resume_exactly_and_keep_the_last_update(cli):
    line = "train method=el_dred student.overlap=true student.normalise=true"
    cli(line, "threads=2", "xpid=whole")
    killed = in_child(cli.arguments(line, "threads=2", "xpid=cut"), signal_after(3, signal.SIGKILL))
    assert killed == -signal.SIGKILL
    cli(line, "threads=2", "xpid=cut")
    assert_same_run("runs/whole", "runs/cut")
    state = load_state(Path("runs/whole/model.tar"))
    assert not same(state["weights"], state["student"]["overlap"][0])
