"""A parameter in a MuJoCo model gives the physics of a model that was built so, or is refused."""

import gymnasium
import numpy as np
import pytest

from dred import DredError, GymDomain, Levels

mujoco = pytest.importorskip("mujoco")

SCENE = """<mujoco><worldbody>
  <geom type="plane" size="5 5 .1"/>
  <geom type="box" size=".1 .1 .1" pos="3 3 .1"/>
  <geom type="box" size=".3 .3 .05" pos="{place} 0 .5"/>
  <body pos=".1 0 .8"><freejoint/><geom type="box" size=".05 .05 .05"/></body>
  <body name="hand" mocap="true" pos="-2 0 1"/>
  <body name="arm" pos="-2 1 1"><freejoint/><geom size=".05"/></body>
</worldbody><equality><weld body1="hand" body2="arm"/></equality></mujoco>"""


class Shelf(gymnasium.Env):
    """A box falls on a shelf. As robots' environments do, it pulls an arm to a hand by a weld."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (14,), np.float64)
    action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, place=2.0):
        model = mujoco.MjModel.from_xml_string(SCENE.format(place=place))
        model.eq_data[0, :7] = 0, 0, 0, 0, 0, 0, 1
        self.world = {"model": model, "data": mujoco.MjData(model)}

    def reset(self, *, seed=None, options=None):
        mujoco.mj_resetData(*self.world.values())
        return self.world["data"].qpos.copy(), {}

    def step(self, action):
        mujoco.mj_step(*self.world.values(), 10)
        return self.world["data"].qpos.copy(), 0.0, False, False, {}


def given(env, name, value, ends=None):
    env = GymDomain(env, {name: ends}).make()
    env.reset(seed=0, options={"level": Levels.of(np.array([[value]]))})
    return env


def test_a_moved_shelf_carries_its_box_and_a_weld_stays_as_the_environment_set_it(capsys):
    envs = given(Shelf, "world.model.geom_pos[2,0]", 0.0, (0, 2)), Shelf(place=0)
    ours, built = ([env.step(0)[0] for _ in range(80)][-1] for env in envs)
    assert ours[[2, 8]] == pytest.approx([0.6, 0], abs=0.01)
    assert ours == pytest.approx(built)
    assert not capsys.readouterr().err


def test_constants_follow_a_mass_in_an_environment_that_holds_another():
    gymnasium.register_envs(pytest.importorskip("gymnasium_robotics"))
    for name in ("model.body_mass[1]", "point_env.model.body_mass[1]"):
        model = given("PointMaze_UMaze-v3", name, 8.0).unwrapped.point_env.model
        assert model.dof_invweight0 == pytest.approx([1 / 8, 1 / 8])


def test_a_centre_of_mass_moves_or_is_refused_by_name():
    data = given("Hopper-v5", "model.body_ipos[1,0]", 0.02).unwrapped.data
    assert np.linalg.norm(data.xipos[1] - data.xpos[1]) == pytest.approx(0.02)
    with pytest.raises(DredError, match=r"cannot change model.body_ipos\[11,0\].*simple"):
        given("Pusher-v5", "model.body_ipos[11,0]", 0.02)


@pytest.mark.parametrize(
    ("env", "name", "ends", "is_idle"),
    [
        ("Hopper-v5", "model.geom_friction[0,0]", (0.1, 0.9), True),
        ("Hopper-v5", "model.geom_friction[4,0]", (1.0, 2.0), False),
        ("Walker2d-v5", "model.geom_friction[0,0]", (0.1, 0.9), True),
        ("Ant-v5", "model.geom_friction[0,0]", (0.1, 1.0), True),
        ("Ant-v5", "model.geom_friction[0,0]", (0.1, 2.0), False),
        ("Ant-v5", "model.opt.wind[0]", (-20.0, 20.0), True),
        ("Swimmer-v5", "model.opt.wind[0]", (-20.0, 20.0), False),
    ],
)
def test_a_friction_below_the_feets_and_wind_with_no_air_are_named(
    env, name, ends, is_idle, capsys
):
    given(env, name, ends[0], ends)
    said = capsys.readouterr().err
    assert said.count("\n") == said.count(name) == is_idle


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("model.geom_friction[:,0]", r"model.geom_friction\[0,0\]"),
        ("model.body_mass[1:3]", r"model.body_mass\[0\]"),
        ("model.geom_friction[...,0]", r"model.geom_friction\[0,0\]"),
    ],
)
def test_a_slice_is_refused_with_what_to_do(name, entry):
    with pytest.raises(DredError, match=f"is a slice.*such as {entry}.*`apply`"):
        GymDomain("Hopper-v5", {name: (0.5, 2)})
