"""`overwrite=true` deletes the files that a run wrote, and no others."""

import json
import shutil
from pathlib import Path

import dred
from dred.data.runs import RunFolder
from dred.support.files import names_in, write_text, wrote

TRAIN = "train method=uniform xpid=r archive_interval=1 screenshot_interval=1"
RUN = Path("runs/r")


def forget_the_record():
    meta = json.loads((RUN / "meta.json").read_text())
    del meta["files"]
    (RUN / "meta.json").write_text(json.dumps(meta))


def add_lookalikes():
    for name in ("model_20261227.tar", "model_5.tar", "model_03.tar"):
        shutil.copy(RUN / "model.tar", RUN / name)
    shutil.copy(RUN / "model_2.tar", RUN / "model_9.tar")
    shutil.copy(RUN / "screenshots/update_1.png", RUN / "screenshots/update_2026.png")
    for name in (
        "language/transcript_1.jsonl",
        "language/iteration_1/q_target.jsonl",
        "tensorboard/events.out.tfevents.9999999999.mine.1.0",
        ".notes.0123abcd.tmp",
    ):
        write_text(RUN / name, '{"mine": true}\n')


def test_only_the_runs_own_files_go(cli):
    cli(TRAIN, "updates=2", "tensorboard=true")
    own = set(names_in(RUN))
    add_lookalikes()
    mine = {name: (RUN / name).read_bytes() for name in set(names_in(RUN)) - own}
    cli(TRAIN, "updates=3", "extend=true", "tensorboard=true")
    cli(TRAIN, "updates=1", "overwrite=true")
    assert {name: (RUN / name).read_bytes() for name in mine} == mine
    new = (
        "config.yaml dred_run.json history.csv logs.csv meta.json model.tar model_1.tar "
        "screenshots/update_1.png"
    )
    assert sorted(set(names_in(RUN)) - set(mine)) == new.split()


def test_a_run_without_a_record_is_extended_but_never_overwritten(cli):
    cli(TRAIN, "updates=1")
    forget_the_record()
    (RUN / "model_2.tar").write_text("whose?")
    cli(TRAIN, "updates=3", "extend=true")
    assert RunFolder(RUN).checkpoints() == ["model_1", "model_2", "model_3", "model"]
    assert (RUN / "model_2.tar").read_text() == "whose?"
    before = {name: (RUN / name).read_bytes() for name in names_in(RUN)}
    assert "no record of which files are its own" in cli.fails(TRAIN, "overwrite=true")
    assert {name: (RUN / name).read_bytes() for name in names_in(RUN)} == before


def test_a_users_file_is_not_written_over(cli):
    cli(TRAIN, "updates=1")
    (RUN / "model_2.tar").write_text("mine")
    for flag in ("overwrite=true", "extend=true"):
        assert "model_2.tar was not written by dred" in cli.fails(TRAIN, "updates=2", flag)
        assert (RUN / "model_2.tar").read_text() == "mine"


def test_what_a_callback_saves_is_the_users(cli):
    words = cli.arguments(TRAIN, "updates=1")[1:]
    dred.train(overrides=words, callbacks=[lambda row: write_text(RUN / "best.txt", "mine")])
    cli(TRAIN, "updates=1", "overwrite=true")
    assert (RUN / "best.txt").read_text() == "mine"


def test_a_run_records_only_what_is_written_in_it_while_it_trains(cli):
    cli("train method=uniform xpid=r updates=1 archive_interval=0 screenshot_interval=0")
    run = RunFolder(RUN)
    with run.recording():
        write_text(Path("elsewhere.txt"), "")
        write_text(run.language / "written.txt", "")
        wrote(run.language / "told.txt")
    write_text(RUN / "later.txt", "")
    own = ["dred_run.json", "history.csv", "language/told.txt", "language/written.txt"]
    assert run.meta()["files"] == own


def test_a_record_reaches_nothing_outside_its_run(cli):
    cli(TRAIN, "updates=1")
    write_text(Path("runs/notes.txt"), "mine")
    RunFolder(RUN).record(["../notes.txt", str(Path("runs/notes.txt").resolve())])
    cli(TRAIN, "updates=1", "overwrite=true")
    assert Path("runs/notes.txt").read_text() == "mine"
