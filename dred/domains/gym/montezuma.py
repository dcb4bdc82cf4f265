"""Seven short tasks in the first room of Montezuma's Revenge, after Goyal et al. (2019)."""

from functools import cache
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from PIL import Image

from dred.domains.gym.montezuma_routes import ROUTES
from dred.support.errors import DredError
from dred.support.extras import need
from dred.support.types import Array

ROOM, X, Y, SKULL, KEY = 3, 42, 43, 47, 101
"""Places in the console's memory. Y counts upwards."""
FRAMES, NEAR, SIDE, BYTES = 4, 5, 84, 128
Place = tuple[int, int]


class RoomTask(NamedTuple):
    """`lead_in` names the routes from the game's start. A `goal` of None is the key."""

    lead_in: tuple[str, ...]
    start: Place
    goal: Place | None
    instruction: str


_DOWN = ("to_right_ladder", "down_right_ladder")
_ACROSS = (*_DOWN, "past_skull")
_SKULL = "run left and jump over the skull"
TASKS = (
    RoomTask((), (77, 235), (133, 192), "climb down the ladder [SEP] jump to the right"),
    RoomTask(_DOWN[:1], (133, 192), (133, 148), "climb down the ladder"),
    RoomTask(_DOWN, (133, 148), (20, 148), _SKULL),
    RoomTask(
        _DOWN, (133, 148), None, f"{_SKULL} [SEP] climb up the ladder [SEP] jump to get the key"
    ),
    RoomTask(_ACROSS, (21, 148), None, "climb up the ladder [SEP] jump to get the key"),
    RoomTask(
        (*_ACROSS, "to_key", "kill_skull_and_return"),
        (21, 192),
        (133, 192),
        "climb down the ladder [SEP] run to the right [SEP] climb up the ladder",
    ),
    RoomTask(
        _DOWN[:1],
        (133, 192),
        (21, 235),
        "jump left to the platform [SEP] climb up the ladder [SEP] go left to the door",
    ),
)


def actions_of(route: str) -> list[int]:
    """A route is written as `action*steps`, apart by spaces."""
    runs = (map(int, run.split("*")) for run in route.split())
    return [action for action, steps in runs for _ in range(steps)]


def _console() -> Any:
    need("atari", "Montezuma's Revenge", "ale_py")
    import ale_py
    from ale_py import roms

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    console = ale_py.ALEInterface()
    console.setFloat("repeat_action_probability", 0.0)
    console.setInt("frame_skip", FRAMES)
    console.loadROM(str(roms.get_rom_path("montezuma_revenge")))
    return console


@cache
def _start(lead_in: tuple[str, ...]) -> Any:
    """The emulator's state, made by play and kept only in memory."""
    console = _console()
    for action in actions_of(" ".join(ROUTES[name] for name in lead_in)):
        console.act(action)
    return console.cloneState()


class Montezuma(gymnasium.Env[Array, Any]):
    """Success pays 1, in place of the game's score. It ends the episode, and so does a lost life.

    `task` is the level's one parameter, and takes effect at a reset. With `ram` the agent sees
    the console's 128 bytes of memory, in place of the screen.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 15}  # noqa: RUF012
    tasks: tuple[RoomTask, ...] = TASKS

    def __init__(self, task: int = 2, render_mode: str | None = None, ram: bool = False):
        self.task, self.render_mode, self.ram, self.console = task, render_mode, ram, _console()
        shape = (BYTES,) if ram else (SIDE, SIDE)
        self.observation_space = gymnasium.spaces.Box(0, 255, shape, np.uint8)
        self.action_space = gymnasium.spaces.Discrete(18)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        if self.task not in range(count := len(self.tasks)):
            raise DredError(f"bad value task={self.task}: it should be 0 to {count - 1}")
        self._task = self.tasks[int(self.task)]
        self.console.restoreState(_start(self._task.lead_in))
        self.console.act(0)
        self._lives = self.console.lives()
        return self._seen(), {"instruction": self._task.instruction}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self.console.act(int(action))
        memory, goal = bytes(self.console.getRAM()), self._task.goal
        if goal is None:
            done = bool(memory[KEY])
        else:
            away = max(abs(memory[X] - goal[0]), abs(memory[Y] - goal[1]))
            done = memory[ROOM] == 1 and away <= NEAR
        lost = self.console.lives() < self._lives
        return self._seen(), float(done), done or lost, False, {"is_success": done}

    def _seen(self) -> Array:
        if self.ram:
            return np.array(self.console.getRAM())
        screen = Image.fromarray(self.console.getScreenGrayscale())
        return np.array(screen.resize((SIDE, SIDE), Image.Resampling.BOX))

    def render(self) -> Any:
        return self.console.getScreenRGB()


gymnasium.register("dred/Montezuma-v0", f"{__name__}:Montezuma", max_episode_steps=500)
