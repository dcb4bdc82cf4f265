import math
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOM, same, student
from PIL import Image
from scipy.spatial.distance import jensenshannon

from dred import CaveEscape, open_dataset
from dred.core.playing import play_out
from dred.domains.gridworld.tiles import SCHEMA, fault
from dred.domains.minigrid.classic import KINDS, ClassicRecipe
from dred.evaluation import information
from dred.evaluation.agents import Agent, baselines
from dred.evaluation.information import mutual_information
from dred.evaluation.measures import gaps
from dred.evaluation.scoring import EvalSettings, play_levels
from dred.evaluation.tails import cvar
from dred.grids.stats import hint_curves, jensen_shannon, nearest_distance, tile_distance_table
from dred.grids.text import cropped
from dred.integrations.cave_escape import CaveEscapeEnv

FACING_EAST = CaveEscape(actions=3, deterministic_start_state=True, max_steps=9)


def corridor(cells):
    """The goal is `cells` steps ahead, for a return of 1 - cells / 10."""
    return "\n".join(["#" * (cells + 3), f"#S{'.' * (cells - 1)}G#", "#" * (cells + 3), "\n"])


def test_results_do_not_depend_on_batch_size_or_order(domain, caves):
    agent = Agent("a", "model", domain, student(domain).policy())
    whole = play_levels(agent, caves[:20], EvalSettings(episodes=3))
    for size in (1, 7):
        assert same(
            play_levels(agent, caves[:20], EvalSettings(episodes=3, batch_size=size)), whole
        )
    assert same(
        play_levels(agent, caves[19::-1], EvalSettings(episodes=3))["length"][::-1], whole["length"]
    )
    assert not same(play_levels(agent, caves[:20], EvalSettings(episodes=3, seed=1)), whole)
    assert same(*(play_levels(agent, caves, EvalSettings(episodes=32, threads=n)) for n in (1, 2)))


def test_the_same_actions_give_the_same_returns_in_minigrid(caves):
    domain = CaveEscape(actions=3, deterministic_start_state=True)
    actions = [[] for _ in range(len(caves))]

    def watch(moment):
        for episode, action in zip(
            moment.episodes[moment.live], moment.actions[moment.live], strict=True
        ):
            actions[episode].append(action)

    played = play_out(domain, student(domain).policy(), caves, np.arange(64), watch)
    env = CaveEscapeEnv(caves, deterministic_start_state=True)
    assert played.solved.any()
    for level, taken in enumerate(actions):
        env.reset(options={"level": level})
        steps = [env.step(action)[1:4] for action in taken]
        assert sum(step[0] for step in steps) == played.returns[level]
        assert [any(step[1:]) for step in steps] == [False] * (played.lengths[level] - 1) + [True]


def test_the_oracle_takes_a_shortest_route(caves):
    domain = CaveEscape(deterministic_start_state=True)
    lengths = play_levels(baselines(domain)[1], caves[::4], EvalSettings())["length"][:, 0]
    for level, length in zip(caves.data[::4], lengths, strict=True):
        graph, floor = nx.DiGraph(), SCHEMA.navigable(level)
        for y, x in np.argwhere(floor).tolist():
            for d, (dy, dx) in enumerate([(0, 1), (1, 0), (0, -1), (-1, 0)]):
                moves = [(y, x, (d + 1) % 4), (y, x, (d - 1) % 4)] + [(y + dy, x + dx, d)] * int(
                    floor[y + dy, x + dx]
                )
                graph.add_edges_from(((y, x, d), move) for move in moves)
        steps = nx.shortest_path_length(graph, (*np.argwhere(level == SCHEMA.start)[0].tolist(), 0))
        assert length == min(n for (y, x, _), n in steps.items() if level[y, x] == SCHEMA.goal)


def test_gaps_by_hand():
    train, test, taught = (
        FACING_EAST.parse("".join(map(corridor, cells))) for cells in ([2, 4], [7], [2, 6])
    )
    oracle = baselines(FACING_EAST)[1]
    agent = Agent(
        "a", "model", FACING_EAST, oracle.policy, curriculum=(taught, np.array([0.25, 0.75]))
    )
    found = gaps(agent, train, test, EvalSettings())
    assert (found["gen_gap"], found["shift_gap"]) == pytest.approx((0.7 - 0.3, 0.5 - 0.7))
    assert found["jsd"] > 0
    uniform = Agent(
        "a", "model", FACING_EAST, oracle.policy, curriculum=(train, np.array([0.5, 0.5]))
    )
    assert [gaps(uniform, train, test, EvalSettings())[name] for name in ("shift_gap", "jsd")] == [
        0,
        0,
    ]


def test_tile_distances_by_hand(domain):
    level = domain.parse("#########\n#GmS.L#.#\n#########\n").data
    expected = np.zeros((4, 6))  # rows: lava, moss, wall, empty
    expected[[1, 3, 0, 2, 3], [1, 3, 4, 5, 0]] = 0.2
    assert np.array_equal(tile_distance_table(SCHEMA, level), expected)
    assert hint_curves(SCHEMA, level)["moss"][[1, 3]].tolist() == [1, 0]


def test_jensen_shannon(rng):
    p, q = rng.dirichlet(np.ones(12), 2)
    assert jensen_shannon(p.reshape(3, 4), q.reshape(3, 4)) == pytest.approx(
        jensenshannon(p, q) ** 2
    )
    assert jensen_shannon(np.array([[1.0]]), np.array([[0, 1.0]])) == pytest.approx(math.log(2))


def test_novelty_counts_cells_up_to_symmetry(caves):
    changed = np.rot90(caves.data[:2], axes=(1, 2)).copy()
    changed[1, 0, :3] = 1
    assert nearest_distance(changed, caves.data) == pytest.approx([0, 3 / 225])


def test_cvar_measures_on_other_episodes_than_it_chooses_on():
    assert cvar(
        np.array([0.9, 0.1, 0.5, 0.2]), np.array([0.0, 0.4, 0.0, 0.8]), 0.5
    ) == pytest.approx(0.6)
    assert cvar(np.arange(30.0), np.arange(30.0), 0.1) == 1


@pytest.mark.parametrize("groups", [1, 4, 16])
def test_mutual_information_of_a_known_code(rng, groups):
    """The representation tells which of some equal groups a level is in, and is otherwise noise."""
    code = np.eye(16)[np.arange(16) % groups][:, None]
    sets = [code + 0.05 * rng.standard_normal((16, 100, 16)) for _ in range(3)]
    assert mutual_information(*sets) == pytest.approx(math.log(groups), abs=0.08)


def test_the_probes_gradient_equals_autograds(rng):
    seen, weight = rng.normal(size=(30, 40, 5)), torch.tensor(rng.normal(size=(30, 6))).float()
    sums = torch.tensor(np.column_stack([seen.sum(1), np.full(30, 40)])).float()
    found = (information._expected(weight, information._blocks(seen)) - sums) / 1200
    weight.requires_grad_()
    logits = torch.tensor(seen).float().flatten(0, 1) @ weight[:, :5].T + weight[:, 5]
    torch.nn.functional.cross_entropy(logits, torch.arange(1200) // 40).backward()
    torch.testing.assert_close(found, weight.grad)


def test_the_classic_suite(domain):
    recipe = ClassicRecipe(0, 4)
    assert len(KINDS) == 9
    for quota in recipe.quotas():
        levels = recipe.candidates(quota, 0, 4)
        assert levels.info["solvable"].all()
        assert not any(fault(cropped(level)) for level in levels.data)
        if "perfect" in quota.structure:  # in a tree, resistance is path length
            assert levels.info["resistance"] == pytest.approx(levels.info["shortest_path"])


def test_eval_plays_each_level_the_stated_number_of_times(cli, domain, roots):
    cli("train method=plr xpid=r")
    Path("mine.txt").write_text(ROOM + "\n" + corridor(20))
    cli(
        "eval xpid=r datasets=[test,cave_escape_8_4ts_varp:train,mine.txt] episodes=3 "
        "batch_size=10 result_path=out"
    )
    table = pd.read_csv("out/model.csv")
    assert list(table) == [
        "xpid",
        "checkpoint",
        "dataset",
        "split",
        "level_id",
        "structure",
        "episode",
        "return",
        "solved",
        "length",
        "outcome",
        "last_x",
        "last_y",
    ]
    assert table.groupby("dataset", sort=False).size().tolist() == [96, 24, 6]
    assert set(table.groupby(["dataset", "level_id"])["episode"].apply(tuple)) == {(0, 1, 2)}
    expected = open_dataset(roots / "datasets/cave_escape_8_4ts_varp", domain).read("test")
    assert np.array_equal(table["level_id"][:96:3], expected.ids)


def test_the_references_spelling_and_all_checkpoints(cli):
    for xpid in ("plr_0", "plr_1", "other"):
        cli(f"train method=plr xpid={xpid}")
    cli(
        "eval --base_path=runs --prefix=plr --datasets=test,train --model_tar=all "
        "--result_filename_prefix=r --result_path out"
    )
    assert sorted(path.name for path in Path("out").iterdir()) == [
        "rmodel.csv",
        "rmodel_3.csv",
        "rmodel_6.csv",
    ]
    assert pd.read_csv("out/rmodel_3.csv").groupby("xpid").size().to_dict() == {
        "plr_0": 40,
        "plr_1": 40,
    }


def test_greedy_play_from_a_fixed_start_repeats(cli):
    cli("train method=plr xpid=r")
    Path("mine.txt").write_text(ROOM)
    for greedy in ("true", "false"):
        cli(
            "eval datasets=mine.txt episodes=20 deterministic_start_state=true "
            f"greedy={greedy} overwrite=true"
        )
        assert (pd.read_csv("results/model.csv")["length"].nunique() == 1) == (greedy == "true")


def test_baselines_measures_and_gifs(cli):
    cli("train method=uniform xpid=r")
    cli("eval baselines=true measures=true gif=[1]")
    table = pd.read_csv("results/model.csv")
    solved = table.groupby("xpid")["solved"].mean()
    assert solved["random"] < solved["oracle"] == 1
    measures = pd.read_csv("results/model_measures.csv").iloc[0]
    assert (measures["shift_gap"], measures["jsd"]) == pytest.approx((0, 0))
    assert measures[["gen_gap", "mutual_information", "cvar"]].notna().all()
    assert 1 < Image.open("results/r_model_test_1.gif").n_frames <= table["length"][1] + 1


def test_other_results_are_not_overwritten(cli):
    cli("train method=plr xpid=r")
    cli("eval")
    before = Path("results/model.csv").read_text()
    cli("eval")
    assert "holds other results" in cli.fails("eval seed=1")
    assert Path("results/model.csv").read_text() == before


@pytest.mark.parametrize("damage", ["truncated", "flipped", "code"])
def test_a_damaged_checkpoint_does_not_lose_the_others(cli, damage):
    for xpid in ("a", "b"):
        cli(f"train method=plr xpid={xpid}")
    path = Path("runs/a/model.tar")
    raw = path.read_bytes()
    if damage == "code":
        torch.save({"weights": Path("an object")}, path)
    else:
        path.write_bytes(
            raw[:1000] if damage == "truncated" else raw[:500] + bytes([raw[500] ^ 1]) + raw[501:]
        )
    assert "runs/a/model.tar is" in cli.fails("eval")
    assert set(pd.read_csv("results/model.csv")["xpid"]) == {"b"}
    assert "no run with prefix zz" in cli.fails("eval prefix=zz")


@pytest.mark.parametrize(
    "target", ["os.mkdir", "dred.students.ppo.replace", "dred.students.ppo.Levels"]
)
def test_a_stored_config_cannot_name_other_code(cli, target):
    cli("train method=plr xpid=r")
    stored = Path("runs/r/config.yaml")
    stored.write_text(stored.read_text().replace("dred.students.ppo.PPOStudent", target))
    assert "neither dred's own nor a registered plug-in's" in cli.fails("eval")
