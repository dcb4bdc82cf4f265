"""A level to play, edit and watch, apart from any screen."""

from pathlib import Path

import numpy as np

from dred.config.catalog import path_of
from dred.config.jobs import Job
from dred.config.workspace import Workspace
from dred.core.levels import Levels
from dred.core.narration import Narrated
from dred.core.playing import Moment, endings
from dred.core.protocols import Gridded, Located, Textual, require
from dred.domains.gridworld.parsing import ARROWS
from dred.domains.gridworld.simulator import DIRECTION
from dred.domains.gridworld.tiles import CLOSED, EMPTY, KEY, LOCKED, OPEN
from dred.evaluation.agents import Agent, baselines, load_agent
from dred.evaluation.filming import trace
from dred.evaluation.scoring import EvalSettings
from dred.grids.tiles import Role
from dred.support.components import checked
from dred.support.errors import DredError
from dred.support.failures import calling
from dred.support.files import refuse_existing, refuse_input, write_text
from dred.support.types import Natural, Seed

_ROLES: tuple[Role, ...] = ("start", "goal", "floor")
_MOVABLE = {EMPTY: ".", KEY: "K", LOCKED: "D", CLOSED: "d", OPEN: "/"}


class Board:
    """`rows` is the level as text, which edits change. `note` says what last happened."""

    def __init__(self, job: Job):
        config, catalog = job.config, Workspace(job.config, job.loader).catalog
        self.source, self.out = str(config["source"]), path_of(config, "out")
        self.overwrite = checked(config["overwrite"], bool, "overwrite")
        self.settings = EvalSettings(seed=checked(config["seed"], Seed, "seed"))
        for ability in (Narrated, Located):
            require(catalog.domain, ability, "dred play")
        self.levels = catalog.levels_of(self.source)
        self.domain = catalog.domain.sized(self.levels.shape)
        self.text = require(self.domain, Textual, "dred play")
        self.moves = require(self.domain, Narrated, "dred play").narration.moves
        self.agent = self._agent(job)
        schema = require(self.domain, Gridded, "dred play").grid
        sample = self.text.format(Levels.of(np.array([[schema.codes]], np.uint8))).strip()
        start, goal, self.floor = (
            sample[schema.codes.index(schema.code_of(role, "dred play"))] for role in _ROLES
        )
        self.tiles, self.singles = sample, [start, goal, *(_MOVABLE[c] for c in schema.singles)]
        self.edited: dict[int, list[list[str]]] = {}
        self.unsaved = False
        if (first := checked(config["level"], Natural, "level")) >= len(self.levels):
            raise DredError(
                f"bad value level={first}: {self.source} has 0 to {len(self.levels) - 1}"
            )
        self.open(first)

    def _agent(self, job: Job) -> Agent:
        if job.config["agent"] is None:
            return baselines(self.domain)[-1]
        trust = checked(job.config["trust"], list[str], "trust")
        agent = load_agent(path_of(job.config, "agent"), trust=trust)
        if agent.domain.name != self.domain.name:
            raise DredError(
                f"{agent.name} plays {agent.domain.name}: pass domain={agent.domain.name}"
            )
        self.domain = agent.domain
        return agent

    def open(self, position: int) -> None:
        self.position = position % len(self.levels)
        stored = [list(row) for row in self.text.format(self.levels[self.position]).split()]
        self.rows = self.edited.get(self.position, stored)
        self.restart()

    def _parsed(self, position: int) -> Levels:
        if position not in self.edited:
            return self.levels[position]
        return self.text.parse("\n".join(map("".join, self.edited[position])), f"level {position}")

    def restart(self) -> None:
        """Raises `DredError` if the edits have left no playable level."""
        self.level, self.world = self._parsed(self.position), self.domain.simulator(1)
        self.world.reset(np.arange(1), self.level, self.settings.seeds(self.level, 0))
        self.steps, self.over = 0, False
        self.note = (
            "" if self.domain.metrics(self.level)["solvable"][0] else "This level is unsolvable."
        )

    def step(self, action: int) -> None:
        if self.over:
            return
        actions = np.array([action])
        step = self.world.step(actions)
        self.steps, self.over = self.steps + 1, bool(step.terminated[0] | step.truncated[0])
        if self.over:
            moment = Moment(actions, actions, actions, actions, step, self.world)
            outcome = endings(self.domain, moment).outcome[0]
            self.note = f"Ended by {outcome} at step {self.steps}, return {step.reward[0]:.2f}."

    def agents_actions(self) -> list[int]:
        """Starts again, and gives the actions that the agent takes from there."""
        self.restart()
        return trace(self.agent, self.level, self.settings).actions[:, 0].tolist()

    def picture(self) -> tuple[list[list[str]], tuple[int, int]]:
        """The rows as they are in the episode, and the player's (y, x)."""
        state, rows = self.world.state_dict(), [row.copy() for row in self.rows]
        where = require(self.domain, Located, "dred play").whereabouts(state)
        for y, row in enumerate(rows):
            for x, tile in enumerate(row):
                if "carrying" in state and tile in "KD.":
                    row[x] = _MOVABLE[state["grids"][0, y, x]]
                row[x] = "S" if tile in ARROWS else row[x]
        y, x = int(where.y[0]), int(where.x[0])
        rows[y][x] = ARROWS[state["agents"][0, DIRECTION]] if "agents" in state else "@"
        return rows, (y, x)

    def put(self, y: int, x: int, tile: str) -> None:
        """A tile that may occur only once moves there."""
        twins = tile + ARROWS * (tile == "S") if tile in self.singles else ""
        self.rows = [[self.floor if old in twins else old for old in row] for row in self.rows]
        self.rows[y][x], self.edited[self.position], self.unsaved = tile, self.rows, True

    def save(self) -> None:
        """All the levels, with their edits. The source is never written over."""
        refuse_input(self.out, Path(self.source).expanduser())
        refuse_existing(self.out, self.overwrite)
        parts = [self.text.format(self._parsed(position)) for position in range(len(self.levels))]
        write_text(self.out, "\n".join(parts))
        self.overwrite, self.unsaved = True, False
        self.note = f"Wrote {len(parts):,} levels to {self.out}."


@calling()
def play_job(job: Job) -> Board:
    return Board(job)
