"""A CartPole with a switch, and an `apply` for it."""

from gymnasium.envs.classic_control import CartPoleEnv
import gymnasium


class Windy(CartPoleEnv):
    windy = False

    def __init__(self, render_mode=None):
        super().__init__(render_mode=render_mode)
        self.windy = False

    def step(self, action):
        self.state = self.state + [0, 0, 0, 0.05 * self.windy]
        return super().step(action)


gymnasium.register("Windy-v0", Windy)


def apply(env, values):
    env.unwrapped.gravity = values["gravity"]
