import numpy as np
import pandas as pd
import pytest
import yaml

import dred
from dred.data.runs import RunFolder

METHODS = ["frontier", "dr", "robust_plr", "sfl", "accel", "accel_d", "el_dred", "vae_dred"]
METHODS += ["adr", "alp_gmm", "plr", "uniform"]
GROUNDS = ["clay", "ice", "lava", "mud", "sand"]
POLES = pd.DataFrame(
    {
        "length": [0.3, 0.35, 0.4, 2.0, 0.1],
        "kinematics_integrator": ["semi-implicit"] * 3 + ["euler"] * 2,
        "split": ["train"] * 3 + ["test", "validation"],
    }
)


def random_table(rng):
    """The held-out rows lie on both sides of the others, and have categories of their own."""
    seen, unseen = np.split(rng.permutation(GROUNDS), [rng.integers(1, 4)])
    low, windy = rng.uniform(-5, 5), bool(rng.integers(2))

    def rows(n, widths, laps, grounds, windy, split):
        columns = {"width": rng.uniform(*widths, n), "laps": rng.integers(*laps, n)}
        return pd.DataFrame(
            columns | {"ground": rng.choice(grounds, n), "windy": windy, "split": split}
        )

    parts = [
        rows(30, (low, low + 1), (10, 20), seen, windy, "train"),
        rows(8, (low + 2, low + 9), (30, 90), unseen, not windy, "test"),
        rows(8, (low - 9, low - 2), (0, 5), unseen, not windy, "validation"),
    ]
    return pd.concat(parts).sample(frac=1, random_state=rng).reset_index(drop=True), parts[0]


def handed_out(curriculum, rng, rounds):
    items = []
    for _ in range(rounds):
        batch = curriculum.sample(16)
        items += batch.items
        curriculum.report(batch.ids, returns=rng.random(16) < 0.7, lengths=[1] * 16)
    return items


def assert_within(items, train):
    made = pd.DataFrame(items)
    for name, column in made.items():
        if name in ("width", "laps", "length"):
            assert column.between(train[name].min(), train[name].max()).all()
        else:
            assert set(column) <= set(train[name])


@pytest.mark.parametrize(("seed", "method"), list(enumerate(METHODS)))
def test_no_held_out_row_range_or_category_is_handed_out(seed, method):
    rng = np.random.default_rng(seed)
    table, train = random_table(rng)
    curriculum = dred.Curriculum(dred.Parameters(), method, table, steps=700, seed=seed)
    assert_within(handed_out(curriculum, rng, 40), train)
    held = curriculum.space.adopted
    assert curriculum.space.items(held) == table.drop(columns="split").to_dict("records")


@pytest.mark.parametrize("seed", range(5))
def test_no_way_of_making_levels_leaves_the_training_rows(seed):
    rng = np.random.default_rng(seed)
    table, train = random_table(rng)
    space = dred.Parameters().adopt(table)
    for levels in (
        space.random_levels(300, rng),
        space.simple_levels(50, rng),
        space.mutate(space.adopted.repeat(5), 3, rng),
        space.from_unit(rng.uniform(-1, 2, (300, 4))),
        dred.Levels.of(space.legal(space.adopted.data)),
    ):
        assert_within(space.items(levels), train)


def test_the_training_rows_categories_are_equally_likely_and_keep_their_ids():
    splits = ["train", "test", "test", "train", "train"]
    space = dred.Parameters().adopt({"ground": GROUNDS, "split": splits})
    drawn = space.random_levels(6000, np.random.default_rng(0)).data.ravel().astype(int)
    assert np.bincount(drawn) / 6000 == pytest.approx([1 / 3, 0, 0, 1 / 3, 1 / 3], abs=0.02)
    assert space.identity() == dred.Parameters({"ground": dred.Choice(GROUNDS)}).identity()


def test_stated_bounds_hold_whatever_the_rows():
    space = dred.Parameters({"length": (0, 3), "kinematics_integrator": None}).adopt(POLES)
    assert space.bounds.tolist() == [[0, 1], [3, 1]]


@pytest.mark.parametrize("generator", ["vae", "random"])
@pytest.mark.parametrize("domain", [dred.Parameters(), dred.GymDomain("CartPole-v1")])
def test_sample_keeps_to_the_training_rows(cli, domain, generator):
    made = dred.sample(domain=domain, levels=POLES, generator=generator, n=100)
    assert_within(made.items, POLES[:3])


def test_a_switch_of_the_environment_keeps_to_the_training_rows():
    table = pd.DataFrame({"enable_wind": [False, True], "split": ["train", "test"]})
    for names in (None, ["enable_wind"]):
        space = dred.GymDomain("LunarLander-v3", names).adopt(table).space
        assert space.bounds.tolist() == [[0], [0]]


@pytest.mark.parametrize("method", ["dr", "accel", "el_dred"])
def test_tiles_keep_to_the_characters_and_sizes_of_the_training_levels(tmp_path, method):
    (tmp_path / "train.txt").write_text("#####\n#@ .#\n#####\n\n#####\n#. @#\n#####\n")
    (tmp_path / "test.txt").write_text("#######\n#@xxx.#\n#xxxxx#\n#######\n")
    curriculum = dred.Curriculum(dred.Tiles(), method, tmp_path, steps=400)
    items = handed_out(curriculum, np.random.default_rng(0), 20)
    assert {(len(rows), len(rows[0])) for rows in items} == {(3, 5)}
    assert set("".join(map("".join, items))) == set("#@ .")


def test_a_run_stores_its_bounds_and_an_older_one_keeps_all_of_its_own(cli, tmp_path):
    POLES.to_csv("poles.csv", index=False)
    line = "train domain=gym domain.env=CartPole-v1 dataset.path=poles.csv method=dr xpid=poles"
    cli(f"{line} updates=1")
    (run,) = (RunFolder(path.parent) for path in tmp_path.rglob("poles/config.yaml"))
    space = dred.load_agent(run.path).domain.space
    assert_within(space.items(space.random_levels(100, np.random.default_rng(0))), POLES[:3])
    rows = dred.evaluate(run.path, datasets=["test", "validation", "gym_random_small"], episodes=1)
    assert rows["level_length"][:2].tolist() == [2.0, 0.1]
    assert rows["level_length"][2:].between(0.3, 0.4).all()

    config = run.config()
    del config["domain"]["train_bounds"]
    (run.path / "config.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
    cli(f"{line} updates=2 extend=true")
    assert dred.load_agent(run.path).domain.space.bounds.tolist() == [[0.1, 0], [2.0, 1]]


@pytest.mark.parametrize("part", [{"a": (0, 2)}, {"b": dred.Choice("z")}, {"c": (0, 1)}])
def test_training_bounds_beyond_a_kind_are_refused(part):
    with pytest.raises(dred.DredError, match="values that its kind lacks"):
        dred.Parameters({"a": (0, 1), "b": dred.Choice("x", "y")}, train_bounds=part)
