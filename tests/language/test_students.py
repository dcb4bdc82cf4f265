import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import weights

import dred
from dred.language.models.speaking import Answer
from dred.language.students import roles
from dred.language.students.verbal import VerbalActorCritic, sentence
from dred.language.students.workflows import Reasoning, Turn

LAKE = dred.FrozenLake(max_steps=10, shape=(3, 3))
STORY = LAKE.narration


def test_a_lake_in_text():
    env, level = dred.TextEnv(LAKE, "coordinates"), LAKE.parse("FSH\nFFF\nHFG")
    assert env.reset(level) == "_ P O\n_ _ _\nO _ G\nYou 0,1 Goal 2,2"
    assert LAKE.describe(env.simulator.observe(), "words") == [
        "Holes: right. Safe: left down. Goal: down right."
    ]
    assert env.step("nonsense") == (env.reset(level), 0, False)
    assert env.step("Right")[0].startswith("_ _ X")
    env.reset(level)
    board, reward, ended = [env.step(move) for move in ("down", "down", "right")][-1]
    assert (board.split("\n")[2], reward, ended) == ("O _ √", 1, True)


def test_a_maze_in_text():
    maze = dred.Maze(view_size=3, actions=3)
    env = dred.TextEnv(maze)
    assert (
        env.reset(maze.parse("#####\n#>..#\n##G.#\n#####")) == "# . .\n# . G\n# ^ #\nYou face east."
    )
    assert maze.describe(env.simulator.observe(), "words") == [
        "Ahead: floor. Left: wall. Right: wall. The goal is 1 ahead, 1 right."
    ]


@pytest.mark.parametrize(
    ("answer", "move"),
    [("```up``` no, ``` Left\n```", 0), ("down", None), ("```up``` ```go up```", None), ("", None)],
)
def test_the_last_fenced_span_is_the_move(answer, move):
    assert Reasoning().parse(STORY, answer) == move


def test_the_conversation_keeps_its_turns_and_warns_of_no_change():
    turns = (Turn("P G", "first", Answer("hm"), None),)
    asked = Reasoning().ask(STORY, turns, "P G")
    assert [message["content"] for message in asked[1:3]] == ["first", "hm"]
    assert all(part in asked[3]["content"] for part in ("Turn 2", "Nothing changed", "left: 9"))
    assert "Nothing changed" not in Reasoning().ask(STORY, turns, "_ P")[3]["content"]


def test_the_rules_by_hand():
    games = [
        roles.Remainder([1, 2], ["", ""], [0, 1], "goal"),
        roles.Remainder([0], [""], [0], "hole"),
    ]
    assert roles.read_value(roles.monte_carlo(games, 0.8)) == pytest.approx(-1)
    judged = {
        0: '{"final_evaluation": -0.3}',
        2: "final_evaluation: 99",
        3: '"final_evaluation": 0.1',
    }
    assert roles.read_move(STORY, roles.best_judged(STORY, judged)) == 3
    assert roles.read_move(STORY, '{"best_move": 5}') is None


def test_the_sentences_by_hand():
    fall, stay = roles.Remainder([0], ["X"], [0], "hole"), roles.Remainder([3], ["P"], [0], "limit")
    win = roles.Remainder([1, 2], ["_", "√"], [0, 1], "goal")
    cases = [([fall], False), ([stay], False), ([fall, win], True), ([fall, win], False)]
    written = [sentence("P", games, gains) for games, gains in cases]
    assert [text.split(":")[0] for text in written] == ["Terrible", "Useless", "Good", "Poor"]
    assert roles.read_thought(roles.monte_carlo([win], 0.9, written[2])) == written[2]
    assert roles.read_thought("no evaluation") == ""


@pytest.fixture
def train(cli, tiny_model):
    """Two lakes that need opposite moves, between holes."""
    Path("lakes.txt").write_text("HHH\nGSH\nHHH\n\nHHH\nHSG\nHHH\n")
    given = (
        f"train domain=frozen_lake dataset.path=lakes.txt held_out=train student.model={tiny_model}"
    )
    return f"{given} method=uniform checkpoint_interval=1"


def solved(cli, model):
    cli(f"eval datasets=train episodes=20 trust={model} overwrite=true gif=0")
    return pd.read_csv("results/model.csv")["solved"].mean()


@pytest.mark.parametrize(("anneal", "weights"), [(True, [0.08, 0.04]), (False, [0.08, 0.08])])
def test_the_entropy_bonus_falls_over_the_run(cli, train, monkeypatch, anneal, weights):
    seen = []

    def step(_, samples, objective):
        seen.append(objective.entropy_weight)
        return {"grad_norm": 0.0}

    monkeypatch.setattr("dred.language.models.tuner.Tuner.step", step)
    cli(f"{train} student=grpo student.steps=1 student.anneal_entropy={anneal} updates=2")
    assert seen == pytest.approx(weights)


def test_grpo_learns(cli, train, tiny_model):
    line = f"{train} student=grpo student.groups=4 student.group_size=16"
    cli(f"{line} student.tuning.lr=0.005 updates=30 xpid=r")
    logs = dred.Run("runs/r").logs
    assert "trust=" in cli.fails("eval datasets=train")
    assert logs["solved_rate"][:2].mean() < 0.6 < 0.9 < solved(cli, tiny_model)
    assert logs["flat_groups"][-10:].mean() > logs["flat_groups"][0]
    assert ">>> left" in Path("results/r_model_train_0.txt").read_text()


@pytest.mark.slow
def test_under_frontier_grpo_turns_to_groups_that_vary_and_scores_nothing(cli, tiny_model):
    """Of 24 lakes, only the first 6 have their goal within the one step allowed."""
    ends = [f"{a}{b}{c}" for a in "FH" for b in "FH" for c in "FH"][:6]
    near = [f"FGF\nFSF\n{end}" for end in ends]
    far = [f"{top}\nFSF\n{end}" for top in ("GFF", "FFG", "GFH") for end in ends]
    Path("lakes.txt").write_text("\n\n".join(near + far))
    line = "train domain=frozen_lake domain.max_steps=1 dataset.path=lakes.txt held_out=train"
    line += f" student=grpo student.model={tiny_model} student.groups=16 student.group_size=6"
    cli(f"{line} student.tuning.lr=1e-9 method=frontier teacher.new_levels=false updates=12 xpid=r")
    logs = dred.Run("runs/r").logs
    assert logs["scoring_steps"].max() == 0
    assert logs["train_steps"].iloc[-1] == 12 * 16 * 6
    assert logs["flat_groups"][-6:].mean() < 0.7 < logs["flat_groups"][:2].mean()


def test_the_actor_critic_learns_and_goes_stage_by_stage(cli, train, tiny_model):
    line = f"{train} student=language_actor_critic student.num_rollouts=48 student.epochs=25"
    line += " student.tuning.lr=0.02 student.num_policy_sample=30 updates=2"
    cli(f"{line} xpid=r until=estimate")
    folder = Path("runs/r/language/iteration_1")
    assert {path.name for path in folder.iterdir()} == {"replay_buffer.jsonl", "q_target.jsonl"}
    episode = json.loads((folder / "replay_buffer.jsonl").read_text().splitlines()[0])
    assert len(episode["state"]) == len(episode["action"]) + 1
    kept = (folder / "q_target.jsonl").read_text()
    (folder / "q_target.jsonl").write_text(kept + "{}\n")
    assert "q_target.jsonl, line" in cli.fails(f"{line} xpid=r")
    (folder / "q_target.jsonl").write_text(kept)
    cli(f"{line} xpid=r until=tune_critic")
    cli(f"{line} xpid=r")
    assert solved(cli, tiny_model) > 0.9
    cli(f"{line} xpid=whole")
    torch.testing.assert_close(weights("runs/r"), weights("runs/whole"))
    assert dred.Run("runs/r").logs["critic_lessons"].diff()[1] > 0  # the history adds up


@pytest.mark.parametrize(("liked", "wins"), [("Good", 1), ("Terrible", 0)])
def test_the_verbal_policy_follows_its_reader(cli, train, tiny_model, monkeypatch, liked, wins):
    """The tiny model knows no English, so a stand-in reads what its critic has learned to write."""
    reader = SimpleNamespace(
        options=tuple, choose=lambda texts, _: np.array([[0.0, liked in text] for text in texts])
    )
    monkeypatch.setattr(VerbalActorCritic, "reader", reader)
    Path("lakes.txt").write_text("HHH\nGSH\nHHH\n")
    line = f"{train} student=verbal_actor_critic student.num_rollouts=48 student.epochs=60"
    line += " student.tuning.kind=full student.tuning.lr=5e-3 student.judging.answer_tokens=32"
    cli(f"{line} updates=1 xpid=r")
    assert solved(cli, tiny_model) == pytest.approx(wins, abs=0.1)
    read = Path("runs/r/language/iteration_1/improve_target.jsonl").read_text()
    assert "left: Good: it often wins." in read
    assert roles.VALUE not in read


def test_the_verbal_actor_critic_needs_a_local_reader(cli, train):
    line = f"{train} student=verbal_actor_critic student.num_rollouts=4 student.epochs=1 updates=1"
    assert "student.improver" in cli.fails(f"{line} student.improver=best_judged xpid=rule")
    assert not Path("runs/rule/config.yaml").exists()
    cli(f"{line} xpid=model")
    assert dred.Run("runs/model").logs["policy_lessons"][0] >= 2


def test_a_model_in_every_role_counts_its_invalid_answers(cli, train, tiny_model):
    line = f"{train} student=language_actor_critic student.answer=reasoning student.num_rollouts=2"
    line += f" student.aggregator={tiny_model} student.improver={tiny_model} updates=1"
    cli(f"{line} student.sampling.answer_tokens=2 student.judging.answer_tokens=2 xpid=r")
    logs = dred.Run("runs/r").logs
    assert logs["invalid_judgements"][0] > 0 == logs["critic_lessons"][0]


def test_reasoning_counts_invalid_answers_and_errors(cli, train):
    line = f"{train} student=grpo student.answer=reasoning student.groups=1 student.group_size=2"
    cli(
        f"{line} student.sampling.answer_tokens=2 student.sampling.context_tokens=900 xpid=r",
        "updates=1",
    )
    row = dred.Run("runs/r").logs.iloc[0]
    assert row[["invalid_rate", "error_rate", "flat_groups"]].tolist() == [1, 1, 1]
    assert 1 < row["env_steps"] < 10


def test_grpo_resumes_with_its_queue_under_a_teacher_that_scores(cli, train):
    line = train.replace("=uniform", "=el_dred") + " student=grpo student.groups=2 updates=3"
    line += (
        " student.samples_per_step=8 student.steps=2 student.kl_weight=0.1 student.tuning.kind=lora"
    )
    cli(f"{line} xpid=whole")
    assert "scores by learnability" in cli.err
    words = cli.arguments(f"{line} xpid=cut")[1:]
    assert not dred.train(overrides=words, callbacks=[lambda row: row["update"] < 2]).finished
    cli(f"{line} xpid=cut")
    torch.testing.assert_close(weights("runs/cut"), weights("runs/whole"))


def test_a_setting_that_choice_does_not_use_is_told(cli, train):
    cli(f"{train} student=prompting student.sampling.top_k=2 xpid=r")
    assert "top_k and top_p are not used" in cli.err


def launch_two(*arguments):
    """As under torchrun, whose own store would listen on every interface."""
    listener = socket.create_server(("127.0.0.1", 0))
    host, port = listener.getsockname()
    store = torch.distributed.TCPStore(
        host, port, is_master=True, master_listen_fd=listener.detach()
    )
    shared = {"MASTER_ADDR": host, "MASTER_PORT": str(store.port), "GLOO_SOCKET_IFNAME": "lo"}
    shared |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "TORCHELASTIC_USE_AGENT_STORE": "True"}

    def work(rank):
        env = os.environ | shared | {"RANK": rank, "LOCAL_RANK": rank}
        subprocess.run([sys.executable, *arguments], check=True, timeout=300, env=env)

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, "01"))


@pytest.mark.slow
def test_workers_wait_for_a_busy_leader_past_the_groups_time_out():
    program = """
import datetime, time, torch
from dred.language.models import process_group
torch.distributed.init_process_group("gloo")
torch.distributed.distributed_c10d._set_pg_timeout(datetime.timedelta(seconds=1))
with process_group.assembled(cpu=True) as leads:
    time.sleep(3 * leads)
"""
    launch_two("-c", program)


@pytest.mark.slow
def test_two_processes_equal_one(cli, train):
    line = f"{train} student=grpo student.groups=4 student.group_size=16"
    line += " student.tuning.kind=lora updates=3"
    launch_two("-m", "dred", *cli.arguments(f"{line} xpid=two"))
    cli(f"{line} xpid=one")
    torch.testing.assert_close(weights("runs/two"), weights("runs/one"), atol=1e-5, rtol=1e-3)
    assert any(np.abs(w.numpy()).max() > 0 for n, w in weights("runs/two").items() if "lora_B" in n)


@pytest.mark.parametrize("method", ["sfl", "accel"])
def test_a_language_student_trains_on_mazes(cli, tiny_model, method):
    line = f"train domain=maze domain.max_steps=3 student=grpo student.model={tiny_model}"
    cli(f"{line} student.view=grid student.groups=2 method={method} updates=2 xpid=r")
    latest = dred.Run("runs/r").latest
    assert latest["scoring_steps"] > 0
    assert "You face" in Path("runs/r/language/transcript_2.jsonl").read_text()
