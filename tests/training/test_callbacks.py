"""Callbacks, and Weights & Biases as one of them."""

from pathlib import Path

import pytest

import dred

TRAIN = "train method=uniform"


@pytest.mark.slow
def test_weights_and_biases_is_told_how_a_run_ended(cli, monkeypatch):
    import wandb

    finish, codes = wandb.Run.finish, []

    def overheard(run, exit_code):
        codes.append(exit_code)
        finish(run, exit_code=exit_code)

    monkeypatch.setattr(wandb.Run, "finish", overheard)
    cli(f"{TRAIN} updates=1 wandb=true")
    cli.fails(f"{TRAIN} updates=1 wandb=true student.ppo.lr=1e30")
    assert codes == [0, 1]


def test_callbacks_watch_and_stop_a_run(cli):
    heard = []

    class Listener(dred.Callback):
        def on_start(self, path, config, update):
            heard.append(f"from {update}")

        def on_update(self, row):
            heard.append(row["update"])
            return row["update"] != 2

        def on_end(self):
            heard.append("end")

    words = cli.arguments(f"{TRAIN} updates=3 xpid=r")[1:]
    dred.train(overrides=words, callbacks=[Listener()])
    Path("runs/broken").mkdir()
    Path("runs/broken/config.yaml").write_text("[")
    assert dred.runs()[["state", "updates"]].fillna("").to_numpy().tolist() == [
        ["damaged", ""],
        ["stopped", "2/3"],
    ]
    assert dred.train(overrides=words, callbacks=[Listener()]).finished
    assert heard == ["from 0", 1, 2, "end", "from 2", 3, "end"]


@pytest.mark.slow
def test_weights_and_biases_offline(cli):
    cli(f"{TRAIN} updates=2 wandb=true xpid=r")
    (record,) = Path("runs/r/wandb").glob("offline-run-*/*.wandb")
    assert b"held_out_return" in record.read_bytes()
    cli(f"{TRAIN} updates=1 wandb=true xpid=r overwrite=true")
    assert len(list(Path("runs/r/wandb").glob("offline-run-*/*.wandb"))) == 2
