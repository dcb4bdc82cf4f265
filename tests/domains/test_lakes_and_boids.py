"""FrozenLake, boids, and the contract that every domain keeps."""

import math
from collections import Counter
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.envs.toy_text.frozen_lake import MAPS
from helpers import assert_same_run, in_child, signal_after
from PIL import Image

from dred import Boids, DredError, FrozenLake, Levels, open_dataset
from dred.domains.boids.domain import FlockRecipe
from dred.domains.frozen_lake.simulator import ACTIONS


@pytest.mark.parametrize("slippery", [False, True])
def test_lake_transitions_equal_gymnasiums(rng, slippery):
    domain, tries = FrozenLake(slippery), 900
    maps = Levels.concatenate(
        [
            domain.parse(str(MAPS["4x4"])),
            domain.sized((2, 3)).random_levels(2, rng),
            domain.random_levels(2, rng),
        ]
    )
    for index in range(len(maps)):
        rows = domain.format(maps[index]).split()
        table = gymnasium.make("FrozenLake-v1", desc=rows, is_slippery=slippery).unwrapped.P
        simulator = domain.simulator(tries)
        for cell in (cell for cell, tile in enumerate("".join(rows)) if tile in "SF"):
            for action in range(4):
                simulator.reset(
                    np.arange(tries), maps[index].repeat(tries), rng.integers(0, 2**62, tries)
                )
                simulator.players[:, :2] = divmod(cell, len(rows[0]))
                step = simulator.step(np.full(tries, action))
                reached = simulator.players[:, :2] @ [len(rows[0]), 1]
                found, expected = (
                    Counter(zip(reached, step.reward, step.terminated, strict=True)),
                    Counter(),
                )
                for chance, *outcome in table[cell][action]:
                    expected[tuple(outcome)] += chance * tries
                assert dict(found) == pytest.approx(dict(expected), abs=65)


def test_lake_views_and_time_limit():
    domain = FrozenLake(max_steps=2, shape=(2, 2))
    simulator = domain.simulator(1)
    simulator.reset(np.arange(1), domain.parse("SF\nHG"), np.arange(1))
    assert not simulator.step(np.array([ACTIONS.index("Right")])).truncated[0]
    assert simulator.observe()[0].tolist() == [0, 0, 0, 1, 1, 0, 2, 3, 0, 1]
    assert simulator.text()[0].startswith("FP\nHG\n")
    assert simulator.step(np.array([ACTIONS.index("Up")])).truncated[0]


def test_no_map_is_lost_among_lists():
    domain = FrozenLake()
    text = """MAPS["a"] = [\n  "SF",  # it's the top\n  "HG",\n]\n\nsg\nff\n\nb = ['FS', 'GH']\n"""
    levels = domain.parse(text)
    assert domain.format(levels) == "SF\nHG\n\nSG\nFF\n\nFS\nGH\n"
    assert levels.info["line"].tolist() == [1, 6, 9]
    with pytest.raises(DredError, match=r"list on line 10.*unknown character '\.'"):
        domain.parse(text + '["S.", "HG"]')


def test_lake_datasets_and_their_task_tables(cli):
    cli("generate domain=frozen_lake datasets_root=. dataset.train=1000")
    lakes = open_dataset("lakes", FrozenLake()).read()
    table = pd.DataFrame(lakes.info)
    assert len(set(lakes.ids)) == 1100
    assert table["uid"].is_unique
    assert table["index"].tolist() == [*range(1000), *range(100)]
    assert set(table["size"]) == {2, 3, 4, 5, 6}
    assert table["p"].between(0.6, 0.85).all()
    assert table["shortest_path"].between(1, 8).all()
    table[["seed", "size", "p", "split"]].to_parquet("tasks.parquet")
    table[["seed", "size", "p", "split"]].to_csv("tasks.csv")
    for name in ("parquet", "csv"):
        cli(f"import domain=frozen_lake source=tasks.{name} out={name}")
        assert open_dataset(name, FrozenLake()).digest == open_dataset("lakes", FrozenLake()).digest
    assert "domain=frozen_lake" in cli.fails("train dataset.path=lakes")


@pytest.mark.parametrize(
    "text",
    [
        "seed;size;p\n7;4;0,75\n8;3;0,6\n",
        '\ufeffMy tasks\r\n\r\n P , SEED,Size\r\n"0,75",7,4\r\n,,\r\n\r\n.6, 8.0 ,3',
        "seed\tsize\tp\tnote\n7\t4\t0.75\n8\t3\t6e-1\tx\n",
    ],
)
def test_task_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "tasks.CSV").write_text(text, newline="")
    (levels,) = FrozenLake().import_levels(tmp_path / "tasks.CSV")
    assert levels.info["uid"].tolist() == ["4x4-p0.75-s7", "3x3-p0.6-s8"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed,size,p\n7,4,0,75\n", "line 2 has 4 cells, and the header 3"),
        ("seed;size;p\n1.000;4;0,75\n", "line 2: seed is '1.000'"),
        ("seed,size,p\n\n7,4,75\n", "line 3: p is '75'"),
        ("seed,size,p\n7,400,1\n", "from 2 to 64"),
        ("seed,p\n7,1\n", "no header"),
        ("seed,size,p\n", "holds no levels"),
    ],
)
def test_bad_task_tables(cli, text, message):
    Path("tasks.csv").write_text(text)
    assert message in cli.fails("import domain=frozen_lake source=tasks.csv out=d")


def all_pairs(boids, level):
    """Observations and rewards of one flock, straight from their definition."""
    place, speed, heading = boids[:, :2], boids[:, 2], boids[:, 3]
    offsets = ((place[None] - place[:, None] + 0.5) % 1 - 0.5) @ [1, 1j]
    distance = np.abs(offsets) + 9 * np.eye(len(boids))
    near = distance < level[0]
    weights = near / np.maximum(near.sum(1, keepdims=True), 1)
    offset = (weights * offsets).sum(1) * np.exp(-1j * heading) / level[0]
    turn = (weights * np.exp(1j * (heading[None] - heading[:, None]))).sum(1)
    faster = (weights * (speed[None] - speed[:, None])).sum(1)
    seen = [
        near.sum(1) / 3,
        offset.real,
        offset.imag,
        faster / level[3],
        turn.real,
        turn.imag,
        speed / level[3],
    ]
    return np.stack(seen, 1), np.minimum(near.sum(1), 3) / 3 - (distance < level[1]).any(1)


@pytest.mark.parametrize("flock", [2, 16, 150])
def test_boids_equal_a_plain_all_pairs_version(rng, flock):
    domain = Boids(flock, steps=12)
    levels = domain.random_levels(8, rng).data
    levels[:4, 5] = 0  # no noise
    simulator = domain.simulator(8)
    simulator.reset(np.arange(8), Levels.of(levels), np.arange(8))
    returns = np.zeros(8)
    for time in range(1, 13):
        before, actions = simulator.boids.copy(), rng.uniform(-1.5, 1.5, (8, flock, 2))
        step = simulator.step(actions.reshape(-1, 2))
        for i, level in enumerate(levels.astype(float)):
            turn, push = actions[i].clip(-1, 1).T
            now = simulator.boids[i]
            gust = (now[:, 3] - before[i, :, 3] - turn * level[4] + math.pi) % math.tau - math.pi
            assert np.abs(gust).max() <= level[5] + 1e-9
            assert gust.any() or not level[5]
            speed = (before[i, :, 2] + push * (level[3] - level[2]) / 4).clip(level[2], level[3])
            place = (before[i, :, :2] + (speed * [np.cos(now[:, 3]), np.sin(now[:, 3])]).T) % 1
            assert np.allclose(now[:, :3], np.column_stack([place, speed]))
            seen, rewards = all_pairs(now, level)
            assert np.allclose(simulator.observe().reshape(8, flock, 7)[i], seen, atol=1e-5)
            assert np.allclose(step.shaped.reshape(8, flock)[i], rewards / 12)
            returns[i] += rewards.mean() / 12
        assert step.truncated.all() == (time == 12)
    assert np.allclose(simulator.returns, returns)
    assert np.array_equal(step.solved, returns >= 0.65)


def test_flock_parameters_are_correlated():
    recipe = FlockRecipe(0, 500, 0, 0.9)
    correlation = np.corrcoef(recipe.candidates(recipe.quotas()[0], 0, 500).data.T)
    assert correlation[1, 3] > 0.8 > -0.8 > correlation[1, 4]


@pytest.mark.parametrize("name", ["frozen_lake", pytest.param("boids", marks=pytest.mark.slow)])
def test_every_command_works_with_only_the_domain_changed(cli, no_figures, name):
    cli(f"generate domain={name} dataset=smoke/{name}")
    cli(f"pretrain domain={name} n=60")
    cli(f"sample domain={name} n=5")
    cli(f"import domain={name} source=samples.txt out=mine")
    cli(f"show domain={name} source=mine")
    methods = ["uniform", "plr", "dr", "accel", "el_dred", "vae_dred"]
    for method in methods:
        cli(f"train domain={name} method={method} xpid={method}")
    line = f"train domain={name} method=vae_dred xpid=cut log_dir=other"
    assert in_child(cli.arguments(line), signal_after(3, 9)) == -9
    cli(line)
    assert_same_run("runs/vae_dred", "other/cut")
    cli("eval datasets=test,mine gif=[0] baselines=true")
    assert set(pd.read_csv("results/model.csv")["xpid"]) >= {*methods, "random"}
    assert Image.open("results/plr_model_test_0.gif").n_frames > 1
    cli("report xpid=vae_dred")
    assert "vae_dred" in Path("report/index.html").read_text()


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("domain=boids method=paired", "a learned designer needs a domain that is Gridded"),
        ("domain=boids vae=paper", "this VAE needs a domain that is Gridded"),
        (
            "domain=boids method=plr teacher.buffer.priorities.primary.score=min_margin",
            "needs the signal margin",
        ),
        ("domain=boids dataset=cave_escape_8_4ts_varp", "dataset is for another domain"),
        ("dataset=lakes", "dataset is for another domain"),
    ],
)
def test_a_combination_that_cannot_work_says_why_at_the_start(cli, line, reason):
    assert reason in cli.fails(f"train {line}")
    assert not list(Path().glob("runs/*/config.yaml"))
