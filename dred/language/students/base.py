"""What every language student does, and the one that does no more: prompting."""

import json
from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.narration import Narrated, View
from dred.core.protocols import Domain, LevelSource, require
from dred.language.models import process_group
from dred.language.models.endpoint import PREFIX, Connection, Endpoint
from dred.language.models.speaking import Sampling, Speaker, Tuning
from dred.language.students.players import Game, Player, game_stats, play_games
from dred.language.students.workflows import Reasoning, Workflow
from dred.nn.hub import outside_folders
from dred.support.errors import DredError
from dred.support.extras import need
from dred.support.files import write_text
from dred.support.messages import warn
from dred.support.random import draw_seeds
from dred.support.types import Config, Count, State, Stats

if TYPE_CHECKING:
    from dred.language.models.tuner import Tuner

Answering = Literal["auto", "choice", "reasoning"]
_CHOOSES = {"auto": None, "choice": True, "reasoning": False}


def load_tuner(
    name: str, tuning: Tuning, answer: Answering, threads: int, device: str, seed: int = 0
) -> "Tuner":
    if name.startswith(PREFIX):
        raise DredError(
            f"{name} cannot be tuned: give a hub name or a folder, or student=prompting"
        )
    need("llm", "a language student", "transformers", "peft", "accelerate")
    from dred.language.models.tuner import Tuner

    return Tuner(name, tuning, _CHOOSES[answer], threads, device, seed)


def write_lines(path: Path, rows: Iterable[Config]) -> None:
    write_text(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))


class LanguageStudent:
    provides: frozenset[str] = frozenset()
    stages: tuple[str, ...] = ()

    def __init__(
        self,
        domain: Domain,
        rng: np.random.Generator,
        view: View,
        sampling: Sampling,
        workflow: Workflow | None,
    ):
        self.domain, self.rng, self.view, self.sampling = domain, rng, view, sampling
        self.world = require(domain, Narrated, "a language student")
        self.workflow = workflow
        self.speaker: Speaker
        self.folder: Path | None = None
        self.until: str | None = None
        self.iteration = 0
        self.games: list[Game] = []

    @staticmethod
    def reads(config: Config) -> list[str]:
        """The folders that a stored config would have it read."""
        return outside_folders(config.get("model"))

    @staticmethod
    def process_group(device: str) -> AbstractContextManager[bool]:
        """Yields whether this process leads. Several that were launched together share a model."""
        if not process_group.is_launched():
            return nullcontext(True)
        need("llm", "a language student", "accelerate")
        return process_group.assembled(cpu=device == "cpu")

    def record_in(self, folder: Path, until: str | None) -> None:
        self.folder, self.until = folder, until

    def _warn_of_unused(self, answer: Answering, usual_top_p: float = 1.0) -> None:
        """Name the settings that `answer` leaves without effect, unless they are the defaults."""
        sampling, moves = self.sampling, len(self.world.narration.moves)
        if answer == "choice" and not self.speaker.chooses:
            warn("student.workflow has the model write, so student.answer=choice is not used")
        if self.speaker.chooses and (0 < sampling.top_k < moves or sampling.top_p < usual_top_p):
            warn("student.sampling's top_k and top_p are not used under student.answer=choice")

    def policy(self, greedy: bool = False) -> Player:
        workflow = None if self.speaker.chooses else self.workflow or Reasoning()
        player = Player(self.world, self.view, self.speaker, workflow, self.sampling)
        return player.at_temperature(0) if greedy else player

    def play(self, levels: Levels) -> Episodes:
        """Play for learning. The first game's transcript is kept in the run's folder."""
        seeds = draw_seeds(self.rng, len(levels))
        episodes, self.games = play_games(self.domain, self.policy(), levels, seeds)
        self.iteration += 1
        if self.folder:
            game = self.games[0]
            turns = [{"asked": t.asked, "answer": t.answer.text} for t in game.turns]
            ending = {"last_board": game.last_board, "reason": game.reason}
            write_lines(self.folder / f"transcript_{self.iteration}.jsonl", [*turns, ending])
        return episodes

    def score(self, levels: Levels, signals: Collection[str]) -> Episodes:
        return play_games(self.domain, self.policy(), levels, draw_seeds(self.rng, len(levels)))[0]

    def state_dict(self) -> State:
        return {"rng": self.rng.bit_generator.state, "iteration": self.iteration}

    def load_state_dict(self, state: State) -> None:
        self.rng.bit_generator.state, self.iteration = state["rng"], state["iteration"]


class PromptingStudent(LanguageStudent):
    """A model as it is, local or behind an endpoint. It learns nothing, and is a baseline."""

    def __init__(
        self,
        domain: Domain,
        rng: np.random.Generator,
        model: str,
        episodes: Count,
        view: View,
        answer: Answering,
        sampling: Sampling,
        connection: Connection,
        workflow: Workflow | None = None,
        dtype: Literal["float32", "bfloat16"] = "float32",
        threads: Count = 1,
        device: str = "cpu",
    ):
        super().__init__(domain, rng, view, sampling, workflow)
        self.episodes = episodes
        if not model.startswith(PREFIX):
            form = "reasoning" if workflow else answer
            self.speaker = load_tuner(model, Tuning(dtype=dtype), form, threads, device)
            self._warn_of_unused(answer)
        elif answer == "choice":
            raise DredError(
                f"{model} shows no tokens to choose among: set student.answer=reasoning"
            )
        else:
            self.speaker = Endpoint(model, connection)

    def collect(self, source: LevelSource, signals: Collection[str]) -> Episodes:
        return self.play(source(self.episodes))

    def update(self, progress: float) -> Stats:
        return game_stats(self.games)

    def weights(self) -> State:
        return {}

    def load_weights(self, weights: dict[str, Any]) -> None:
        if weights:
            raise DredError("student=prompting takes no weights")
