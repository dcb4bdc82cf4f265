import gzip
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from helpers import assert_same_run

import dred
from dred.domains.gridworld.tiles import OPEN
from dred.grids.actions import ACTIONS
from dred.instructions import synthetic
from dred.instructions.clips import Clips, read_clips, split_by_game, stacked
from dred.instructions.features import summaries
from dred.instructions.judge import Judge, JudgeSettings, load_judge
from dred.instructions.memo import Memo
from dred.instructions.shaping import Rules, Shaper
from dred.instructions.simulator import is_farming
from dred.integrations import InstructionReward

LEFT, RIGHT = 1, 2


class Literal:
    """The chance of a fit is the share of the actions that the sentence, a number, names."""

    def __init__(self):
        self.expected, self.asked = [], 0

    def read(self, sentences):
        self.expected += sentences

    def chances(self, sentences, actions):
        self.asked += len(sentences)
        named = np.array(list(map(int, sentences)))[:, None]
        shares = (actions == named).sum(1) / np.maximum((actions >= 0).sum(1), 1)
        return np.stack([1 - shares, shares], 1)


def paid(actions, text="1", **rules):
    shaper, ends = Shaper(Literal(), Rules(**rules), 1, 0), np.arange(len(actions))[::-1] == 0
    shaper.reset(np.arange(1), [text])
    steps = zip(np.array(actions)[:, None], np.zeros((len(ends), 1)), ends[:, None], strict=True)
    return np.concatenate([shaper.step(*step) for step in steps])


def test_a_loop_farms_the_original_reward_and_not_the_potential():
    for laps in (10, 100):
        loop = [LEFT, LEFT, LEFT, LEFT, RIGHT] * 2 * laps
        assert paid(loop).sum() == pytest.approx(0.05 * 0.8 * laps)
        shaped = paid(loop, form="potential", gamma=0.99)
        assert shaped.max() > 0
        assert shaped @ 0.99 ** np.arange(len(loop)) == pytest.approx(0, abs=1e-12)


def test_the_originals_faults_are_not_repeated():
    assert paid([LEFT] * 10, "1[SEP]1 [SEP] 1").sum() == paid([LEFT] * 10).sum() == 0.05
    assert paid([0] * 10 + [LEFT] * 10)[[9, 19]].tolist() == [0, 0.05]


def test_in_turn_pays_each_instruction_once():
    rules = {"order": "in_turn", "interval": 1, "window": 2, "coefficient": 1}
    assert paid([2, 2, 1, 0, 1, 1, 1, 2, 2, 2, 2], "1[SEP]2", **rules).nonzero()[0].tolist() == [
        4,
        8,
    ]


def test_the_judge_gets_a_levels_sentences_together_and_each_window_once():
    judge, slots = Literal(), np.arange(3)
    shaper = Shaper(judge, Rules(interval=1, window=1, coefficient=1), 3, 0)
    shaper.reset(slots, ["1", "1", "2[SEP]2"])
    assert judge.expected == ["1", "1", "2", "2"]
    for _ in range(2):
        shaped = shaper.step(np.array([LEFT, RIGHT, RIGHT]), np.zeros(3), np.zeros(3, bool))
        assert shaped.tolist() == [1, 0, 1]
    assert judge.asked == 3


@pytest.mark.parametrize(("most", "once"), [(100, True), (10, False)])
def test_a_memo_gives_each_key_its_own_row(rng, most, once):
    memo, made = Memo(most), []
    for size in rng.integers(1, 12, 50):
        keys = rng.integers(0, 40, size)

        def make(new, keys=keys):
            made.extend(keys[new])
            return keys[new, None] * [1, -2]

        assert np.array_equal(memo.rows(keys.tolist(), make), keys[:, None] * [1, -2])
    assert (len(made) == len(set(made))) == once


def test_actions_taken_with_key_and_door_equal_a_search_of_the_whole_grid(rng):
    domain, slots, seen = dred.KeyDoor(max_steps=999), np.arange(64), set()
    world = domain.simulator(64)
    world.reset(slots, domain.parse("######\n#>KD.#\n#..#G#\n######").repeat(64), slots)
    for actions in rng.integers(0, 7, (300, 64)):
        before = world.state_dict()
        world.step(actions)
        after = world.state_dict()
        took = after["carrying"].astype(int) - before["carrying"]
        opened = np.subtract(*((s["grids"] == OPEN).sum((1, 2)) for s in (after, before)))
        cases = {"take": took > 0, "drop": took < 0, "open": opened > 0, "shut": opened < 0}
        found = np.array(ACTIONS)[domain.actions_taken(before, after)]
        assert all(np.array_equal(found == name, case) for name, case in cases.items())
        seen.update(found)
    assert seen == set(ACTIONS)


def test_farming_is_noticed():
    flat, rising = [0.0] * 10, np.linspace(0, 1, 10).tolist()
    assert [is_farming(*pair) for pair in ((flat, rising), (rising, rising), (flat, flat))] == [
        1,
        0,
        0,
    ]


def test_a_summary_drops_rare_kinds_and_keeps_the_order():
    long, short = [3] * 10 + [7] + [4] * 10 + [5] * 10, [2, 9, 6]
    assert summaries(stacked([long, short, []]), 10).tolist() == [
        [3] * 5 + [4] * 5 + [5] * 5,
        [2] * 5 + [9] * 5 + [6] * 5,
        [10] * 15,
    ]


def test_no_game_is_in_two_splits(rng):
    rows = np.arange(100)
    parts = split_by_game(Clips(rows, rows, rows % 10, rows), (0.1, 0.2), rng)
    assert [len(set(part.games)) for part in parts] == [7, 1, 2]
    assert len({game for part in parts for game in part.games}) == 10


def test_synthetic_instructions_tell_the_oracles_route():
    domain = dred.KeyDoor()
    level = domain.parse("#######\n#>KD.G#\n#######")
    route = [ACTIONS[action] for action in synthetic.routes(domain, level)[0]]
    assert route == ["take", "east", "open", "east", "east", "east"]
    for wording in ("seen", "unseen"):
        (text,) = synthetic.instructions(domain, level, wording, shuffled=False)
        assert text.index("key") < text.index("east") < text.index("door")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rng, ways = np.random.default_rng(0), ("left", "right", "up")
    rows = [
        {"game": n % 6, "clip": n, "instruction": f"go {ways[way]}"}
        | {"actions": " ".join(map(str, rng.choice([0, way + 1, way + 1], 9)))}
        for n, way in enumerate(rng.integers(0, 3, 240))
    ]
    path = tmp_path_factory.mktemp("clips") / "clips.csv.gz"
    pd.DataFrame(rows).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("model", ["frequency", "sequence"])
def test_a_judge_learns_and_judges(cli, table, tiny_model, model):
    cli(
        f"fit_reward data={table} encoder={tiny_model} model={model} epochs=8 batch_size=16 lr=3e-3"
    )
    assert pd.read_csv("relatedness/measures.csv")["auc"].min() > 0.7  # a third of negatives do fit
    text = "\ufeffMy clips\r\nInstruction;Actions;note\r\n"
    text += "go left;1 1 0 1 1 1;=x\r\n\r\ngo left;2 2 2 2 2;\r\n"
    Path("other.csv").write_text(text)
    cli("judge data=other.csv")
    judged = pd.read_csv("judged.csv")
    assert judged["relatedness"][0] > 0.5 > judged["relatedness"][1] >= 0
    assert judged["note"][0] == "'=x"
    assert "already exists" in cli.fails("judge data=other.csv")

    env = InstructionReward(gymnasium.make("MountainCar-v0"), "relatedness", "go left", interval=5)
    for action, bonus in ((1, True), (2, False)):
        env.reset(seed=0)
        _, reward, *_, info = [env.step(action) for _ in range(5)][-1]
        assert (info["task_reward"], reward > -1) == (-1, bonus)


@pytest.fixture
def unfitted(tiny_model, tmp_path):
    Judge(JudgeSettings(kind="frequency", encoder=tiny_model, actions=4, no_op=0)).save(
        tmp_path / "judge"
    )
    return tmp_path / "judge"


def test_judging_keeps_every_cell(unfitted, tmp_path):
    lines = [
        "instruction,actions,score,self,code,game,game,note",
        "go,1 2,-1.50,+3,007,a,b,-1e-3",
        "stop,3,,-4,12345678901234567890,c,d,-1+cmd",
    ]
    (data := tmp_path / "in.csv").write_text("\n".join(lines))
    judged = dred.judge(model=unfitted, data=data, out=tmp_path / "out.csv")
    written = [line.rpartition(",")[0] for line in (tmp_path / "out.csv").read_text().splitlines()]
    assert written == [line.replace("-1+", "'-1+") for line in lines]
    assert judged["score"].tolist() == pytest.approx([-1.5, np.nan], nan_ok=True)
    assert judged["self"].tolist() == [3, -4]
    assert judged["code"].tolist() == ["007", "12345678901234567890"]


def test_a_long_parquet_list_is_read_whole(rng, tmp_path):
    actions = rng.integers(0, 18, 1200)
    pd.DataFrame({"instruction": ["go"], "actions": [actions]}).to_parquet(tmp_path / "a.parquet")
    clips = read_clips(tmp_path / "a.parquet", ("instruction", "actions"))[1]
    assert np.array_equal(clips.actions, [actions])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"instruction,actions,Relatedness\ngo,1,0.5", "has a column relatedness already"),
        ("instruction,actions\nà gauche,1".encode("latin-1"), "not valid UTF-8"),
        (b"instruction,actions\ngo,1\nNaN,1", "line 3: the instruction cell is empty"),
        (b"instruction,actions\nNA,1", "line 2: the instruction cell is empty"),
        (b"instruction,actions\nNone,1", "line 2: the instruction cell is empty"),
        ({"instruction": ["go", None], "actions": ["1", "2"]}, "row 2: the instruction cell is"),
    ],
)
def test_judging_refuses_what_it_would_alter(tmp_path, content, cause):
    if isinstance(content, bytes):
        (data := tmp_path / "in.csv").write_bytes(content)
    else:
        pd.DataFrame(content).to_parquet(data := tmp_path / "in.parquet")
    with pytest.raises(dred.DredError, match=cause):
        dred.judge(model=tmp_path, data=data)


def test_a_committee_averages_its_members_and_is_measured_on_unseen_games(
    table, tiny_model, tmp_path
):
    settings = {"model": "frequency", "epochs": 8, "batch_size": 16, "lr": 3e-3, "members": 2}
    fitted = dred.fit_reward(data=table, encoder=str(tiny_model), out=tmp_path / "two", **settings)
    assert fitted.measures["split"].tolist() == ["test"]
    assert fitted.measures["auc"][0] > 0.7
    judge, actions = load_judge(fitted.path), stacked([[1, 1, 2]])
    words = judge.states(["go left"])
    first, second = (
        m(m.read(words), m.watch(actions)).softmax(1).detach().numpy() for m in judge.model
    )
    assert first != pytest.approx(second)
    assert judge.chances(["go left"], actions) == pytest.approx((first + second) / 2)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("game,clip,instruction\n1,1,go", "one column each of"),
        ("game,clip,instruction,actions\n1,1,go,1 x", "line 2: actions should be"),
        ("game,clip,instruction,actions\n1,1,,1", "line 2: the instruction cell is empty"),
        ("game,clip,instruction,actions\n1,1,go,1\n,2,go,1", "line 3: the game cell is empty"),
        ("game,clip,instruction,actions\n1,1,go,1\n2,1,go,1", "too few"),
    ],
)
def test_bad_tables_get_one_line(cli, rows, cause):
    Path("clips.csv").write_text(rows)
    assert cause in cli.fails("fit_reward data=clips.csv")
    Path("cut.csv.gz").write_bytes(gzip.compress(rows.encode())[:-6])
    assert "cannot read cut.csv.gz" in cli.fails("fit_reward data=cut.csv.gz")


@pytest.fixture
def easily_pleased(monkeypatch):
    """The synthetic judge is hardly fitted, and finds that all actions fit."""
    monkeypatch.setattr("dred.instructions.training._SYNTHETIC_CLIPS", 200)
    monkeypatch.setattr("dred.instructions.training._SYNTHETIC_EPOCHS", 1)
    monkeypatch.setattr(
        "dred.instructions.judge.Judge.chances", lambda _, s, a: np.tile([0, 1], (len(s), 1))
    )


def test_generated_levels_are_admitted_as_without_shaping(cli, tiny_model, easily_pleased):
    """As under `fast`, one episode scores a level, so its learnability is 0."""
    line = "train domain=maze method=vae_dred curriculum.scoring_episodes=1 curriculum.capacity=2"
    line += " held_out_interval=0 screenshot_interval=0"
    cli(f"{line} xpid=plain")
    cli(f"{line} xpid=shaped reward=instructions reward.encoder={tiny_model}")
    plain, shaped = (
        dred.Run(f"runs/{name}").logs["admission_rate"].dropna() for name in ("plain", "shaped")
    )
    assert min(shaped.iloc[0], plain.iloc[0]) > 1.5 / 12  # the first 12 proposals fill the buffer


def test_a_shaped_run_keeps_the_rewards_apart_and_resumes(cli, tiny_model, easily_pleased):
    line = "train domain=key_door domain.max_steps=40 method=plr"
    line += f" reward=instructions reward.encoder={tiny_model}"
    cli(f"{line} xpid=whole")
    run = dred.Run("runs/whole")
    assert run.logs["shaped_return"].mean() > run.logs["mean_return"].mean()
    assert run.config["teacher"]["buffer"]["priorities"]["primary"]["score"] == "learnability"
    dred.train(
        overrides=cli.arguments(f"{line} xpid=cut")[1:], callbacks=[lambda r: r["update"] < 3]
    )
    cli(f"{line} xpid=cut")
    assert_same_run("runs/whole", "runs/cut")
    assert "needs the signal" in cli.fails(
        f"{line} teacher.buffer.priorities.primary.score=value_l1"
    )
