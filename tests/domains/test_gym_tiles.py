"""A tile game in a Gymnasium environment, under the wrappers and `dred train`."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from helpers import METHODS, ROOT, assert_same_run
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from dred import (
    Curriculum,
    DredError,
    GymDomain,
    Tiles,
    check_domain,
    evaluate,
    load_agent,
    methods,
    train,
)
from dred.integrations import CurriculumVectorEnv
from dred.integrations.sb3 import CurriculumVecEnv
from examples.sokoban import Sokoban, make_ppo, solvable
from experiments.tiles import rooms

DATA = ROOT / "examples/data"
ROOMS, ENV = DATA / "sokoban.txt", "examples.sokoban:Sokoban-v0"
GAME = (
    f"domain=gym domain.env={ENV} domain.tiles={{valid:examples.sokoban.solvable,symmetries:true}}"
)
ON_TILES = sorted(set(METHODS) - {"paired", "minimax", "adr", "alp_gmm", "ladder", "vae_steered"})


class Loading(Sokoban):
    def load(self, rows):
        self.next_level = rows
        self.played = [*getattr(self, "played", []), rows]


def can_be_won(rows):
    """By trying every move in the environment."""
    env, seen = Sokoban(), set()
    env.next_level = rows
    env.reset()
    stack = [(env.map, env.y, env.x, env.astray)]
    while stack:
        grid, *place = stack.pop()
        for action in range(4):
            env.map, (env.y, env.x, env.astray) = grid.copy(), place
            if env.step(action)[4]["is_success"]:
                return True
            if (key := (env.map.tobytes(), env.y, env.x)) not in seen:
                seen.add(key)
                stack.append((env.map, env.y, env.x, env.astray))
    return False


def test_the_solver_agrees_with_the_environment(rng):
    space = Tiles().adopt(ROOMS)
    levels = space.items(space.mutate(space.adopted, 2, rng))
    verdicts = list(map(solvable, levels))
    assert verdicts == list(map(can_be_won, levels))
    assert 10 < sum(verdicts) < 54


def test_the_examples_levels_are_their_recipes():
    given = [
        r for name in rooms.FILES for r in Tiles().items(Tiles().read_levels(DATA / f"{name}.txt"))
    ]
    assert given == rooms.levels(len(given))
    assert all(map(solvable, given))


def test_it_keeps_the_contract():
    check_domain(GymDomain(Sokoban, tiles=Tiles(solvable)).adopt(ROOMS))


@pytest.mark.parametrize("method", [*ON_TILES, methods.Ladder(by="count '#'")], ids=str)
def test_every_method_under_stable_baselines(method):
    game = GymDomain(Loading, tiles=Tiles(solvable, True), apply=lambda env, rows: env.load(rows))
    curriculum = Curriculum(game, method, ROOMS, steps=8192)
    env = CurriculumVecEnv(make_vec_env(Loading, n_envs=32), curriculum)
    make_ppo(env).learn(8192, callback=env.callback)
    played = [rows for each in env.get_attr("played") for rows in each]
    assert len(played) > curriculum.history["episodes"].iloc[-1] > 150
    assert all(map(solvable, played))
    is_new = ~np.isin(Tiles().read_levels(played).ids, curriculum.space.adopted.ids)
    assert is_new.any() == (curriculum.method not in ("uniform", "plr", "ladder"))


@pytest.mark.parametrize("kind", ["workers", "gymnasium", "space"])
def test_each_wrapper_plays_the_level_that_it_reports(kind):
    easy, stuck = ["#####", "#@$.#", "#####"], ["####", "#$@#", "# .#", "####"]
    game = GymDomain(Sokoban, tiles=Tiles(lambda rows: True))
    curriculum = Curriculum(Tiles() if kind == "space" else game, "uniform", [easy, stuck])
    if kind == "gymnasium":
        env = CurriculumVectorEnv(gymnasium.vector.SyncVectorEnv([game.make] * 2), curriculum)
    elif kind == "space":
        env = CurriculumVecEnv(make_vec_env(Sokoban, 2), curriculum)
    else:
        workers = partial(SubprocVecEnv, start_method="fork")
        env = CurriculumVecEnv(make_vec_env(game.make, 2, vec_env_cls=workers), curriculum)
    env.reset()
    for _ in range(200):
        env.step(np.ones(2, int))
    env.close()
    assert curriculum.table()["observed_success"].tolist() == [1, 0]


def test_an_environment_that_does_not_take_its_level(capsys):
    class Deaf(Sokoban):
        def reset(self, **options):
            self.next_level = ["#####", "#@$.#", "#####"]
            return super().reset(**options)

    GymDomain(Deaf, tiles=True).adopt(ROOMS)
    assert "8 different levels all begin with the same observation" in capsys.readouterr().err
    evaluate(lambda seen: np.zeros(len(seen)), domain=GymDomain(Deaf, tiles=True), datasets=ROOMS)
    assert "all begin with the same observation" in capsys.readouterr().err
    with pytest.raises(DredError, match="give the domain tiles="):
        Curriculum(GymDomain(Sokoban), "uniform", ROOMS)
    with pytest.raises(DredError, match="CartPoleEnv cannot be given a level: pass apply="):
        GymDomain("CartPole-v1", tiles=True).adopt(ROOMS)
    with pytest.raises(DredError, match=r"Sokoban raised IndexError .* \['###'\]"):
        GymDomain(Sokoban, tiles=True).adopt([["###"]])


@pytest.mark.parametrize("method", ON_TILES)
def test_every_method_under_dred_train(cli, method):
    cli(f"train {GAME} dataset.path={ROOMS} method={method} xpid=run updates=3")
    assert "datasets=test trust=examples.sokoban\n" in cli.out
    taught, _ = load_agent("runs/run", trust=["examples"]).curriculum
    assert len(taught)
    assert all(map(solvable, Tiles().items(taught)))


def test_from_a_file_to_a_report(cli, tmp_path):
    game = GymDomain(ENV, tiles=Tiles(solvable, symmetries=True))
    more = {"preset": "smoke", "threads": 1, "held_out": DATA / "sokoban_validation.txt"}
    settings = {"domain": game, "overrides": [f"dataset.path={ROOMS}"], **more}
    train(xpid="whole", **settings)
    train(xpid="parts", callbacks=[lambda stats: stats["update"] < 3], **settings)
    train(xpid="parts", **settings)
    assert_same_run("runs/whole", "runs/parts")

    assert "trust=examples.sokoban" in cli.fails("eval xpid=whole")
    (tmp_path / "big.txt").write_text("#" * 12 + "\n#@$.       #\n" + "#" * 12)
    assert "big.txt" in cli("eval xpid=whole trust=examples datasets=[train,big.txt] gif=[0]")
    cli("report prefix=whole trust=examples")
    assert "a level drawn after" in (tmp_path / "report/index.html").read_text("utf-8")

    cli(f"sample {GAME} dataset.path={ROOMS} n=20 out=new.xsb report=new")
    assert (tmp_path / "new.xsb").read_text().startswith("; 0\n########\n")
    assert all(map(solvable, Tiles().items(Tiles().read_levels("new.xsb"))))
    assert (tmp_path / "new/samples.png").exists()


def test_a_run_cannot_store_a_lambda():
    with pytest.raises(DredError, match="define it at the top of a module"):
        train(domain=GymDomain(ENV, tiles=Tiles(lambda rows: True)))
