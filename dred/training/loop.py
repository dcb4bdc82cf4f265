"""The training loop: ask, play, tell, log, evaluate, checkpoint."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Literal

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.playing import play_out
from dred.core.protocols import Domain, LevelSource, Student, Teacher
from dred.data.runs import RunFolder
from dred.nn.checkpoints import load_state, save_state
from dred.support.errors import DredError, first_line
from dred.support.messages import progress_bar, say
from dred.support.pictures import contact_sheet, save_picture
from dred.support.random import children
from dred.support.signals import HeldSignals
from dred.support.types import Count, Natural, Stats
from dred.teachers.cycles import run_cycle
from dred.training.curriculum import BaseCurriculum
from dred.training.logs import Log

# Logged level metrics and screenshots come from this many of the levels drawn in an update.
_WATCHED = 24


@dataclass(frozen=True)
class Schedule:
    """Intervals of 0 mean never. The first two count `checkpoint_basis`, the others updates."""

    updates: Count
    checkpoint_interval: Natural = 0
    archive_interval: Natural = 0
    checkpoint_basis: Literal["updates", "cycles"] = "updates"
    screenshot_interval: Natural = 0
    held_out_interval: Natural = 0
    tensorboard: bool = False


@dataclass
class Counters:
    """How far a run has come. `unlogged` gathers the next row of the log."""

    updates: int = 0
    cycles: int = 0
    train_steps: int = 0
    scoring_steps: int = 0
    seconds: float = 0.0
    unlogged: Stats = field(default_factory=dict)


class Trainer:
    def __init__(
        self,
        domain: Domain,
        student: Student,
        teacher: Teacher,
        schedule: Schedule,
        held_out: Levels | None = None,
    ):
        if missing := teacher.needs - student.provides:
            raise DredError(
                f"the teacher needs the signal {', '.join(sorted(missing))}, which "
                f"{type(student).__name__} "
                "does not provide: choose a score that needs none, such as learnability"
            )
        self.domain, self.student, self.teacher = domain, student, teacher
        self.curriculum = BaseCurriculum(teacher)
        self.schedule, self.held_out = schedule, held_out
        self.count = Counters()
        self._watched: list[Levels] = []
        self._show: Callable[[int, str], None] = lambda done, note: None

    @property
    def progress(self) -> float:
        return self.count.updates / self.schedule.updates

    def play(self, source: LevelSource | Levels, learn: bool) -> Episodes:
        """Learn from one rollout on a source, or play each of some levels once."""
        if isinstance(source, Levels) == learn:
            raise TypeError("pass a function that draws levels to learn, or Levels to score")
        if isinstance(source, Levels):
            episodes = self.student.score(source, self.teacher.needs)
            self.count.scoring_steps += episodes.steps
            if not self.count.updates:
                self._show(0, f"scoring levels first: {self.count.scoring_steps:,} steps")
            return episodes
        episodes = self.student.collect(self._watching(source), self.teacher.needs)
        self.count.unlogged |= _outcomes(episodes) | self.student.update(self.progress)
        self.count.updates += 1
        self.count.train_steps += episodes.steps
        return episodes

    def _watching(self, source: LevelSource) -> LevelSource:
        self._watched = []
        room = _WATCHED

        def draw(n: int) -> Levels:
            nonlocal room
            levels = source(n)
            if room > 0:
                self._watched.append(levels[:: -(-n // room)])
                room -= len(self._watched[-1])
            return levels

        return draw

    def train(self, run: RunFolder) -> None:
        """Train to the end, from the run's checkpoint if it has one."""
        if run.checkpoint().exists():
            self._restore(run)
        log = Log(run.logs, self.count.updates, self.schedule.tensorboard)
        with HeldSignals() as signals, progress_bar(run.name, self.schedule.updates) as self._show:
            began = time.perf_counter() - self.count.seconds
            while self.count.updates < self.schedule.updates:
                before = asdict(self.count)
                self.cycle(run)
                self.count.seconds = time.perf_counter() - began
                if self.count.updates > before["updates"]:
                    row = self._report(run)
                    log.write(row)
                    note = f"return {row['mean_return']:.2f}, {row['sps']:,.0f} steps/s"
                    self._show(self.count.updates, note)
                interrupted = bool(signals.received) and self.progress < 1
                self._save_if_due(run, log, before[self.schedule.checkpoint_basis], interrupted)
                if interrupted:
                    say(
                        f"Saved {run.checkpoint()} at update {self.count.updates}: run the "
                        "same command to resume"
                    )
                    signals.deliver()
            run.finish()

    def cycle(self, run: RunFolder | None = None) -> None:
        try:
            stats = run_cycle(self.curriculum, self.play, self.progress)
        except DredError as error:
            kept = ""
            if run is not None and run.checkpoint().exists():
                kept = f"; {run.checkpoint()} is the last good checkpoint"
            raise DredError(f"stopped at update {self.count.updates + 1}: {error}{kept}") from error
        self.count.unlogged |= stats
        self.count.cycles += 1

    def _due(self, interval: int) -> bool:
        return bool(interval) and (self.count.updates % interval == 0 or self.progress == 1)

    def _report(self, run: RunFolder) -> Stats:
        count = self.count
        row: Stats = {"update": count.updates, "cycle": count.cycles}
        row |= {"train_steps": count.train_steps, "scoring_steps": count.scoring_steps}
        row |= {
            "seconds": count.seconds,
            "sps": count.train_steps / count.seconds,
            **count.unlogged,
        }
        count.unlogged = {}
        if self._watched:
            levels = Levels.concatenate(self._watched)
            metrics = self.domain.metrics(levels)
            solvable = metrics.pop("solvable")
            row["level_solvable"] = float(solvable.mean())
            row |= {f"level_{name}": _mean(values[solvable]) for name, values in metrics.items()}
            if self._due(self.schedule.screenshot_interval):
                self._screenshot(run, levels)
        if self.held_out is not None and self._due(self.schedule.held_out_interval):
            episodes = play_out(
                self.domain, self.student.policy(), self.held_out, children(self.held_out.ids, 0)
            )
            row |= {
                "held_out_return": _mean(episodes.returns),
                "held_out_solved": _mean(episodes.solved),
            }
        return row

    def _screenshot(self, run: RunFolder, levels: Levels) -> None:
        origins, depths = levels.column("origin", "generated"), levels.column("depth", 0)
        cells = [
            (self.domain.render(level), f"{origin}, edit depth {depth}")
            for level, origin, depth in zip(levels.data, origins, depths, strict=True)
        ]
        rows = [("", cells[start : start + 8]) for start in range(0, len(cells), 8)]
        save_picture(run.screenshots / f"update_{self.count.updates}.png", contact_sheet(rows))

    def _save_if_due(self, run: RunFolder, log: Log, previous: int, force: bool) -> None:
        schedule = self.schedule
        now = getattr(self.count, schedule.checkpoint_basis)
        archive, checkpoint = (
            bool(interval) and now > previous and now % interval == 0
            for interval in (schedule.archive_interval, schedule.checkpoint_interval)
        )
        checkpoint = checkpoint or force or self.progress == 1
        if not (archive or checkpoint):
            return
        levels, chances = self.teacher.distribution()
        state = {
            "counters": asdict(self.count),
            "weights": self.student.weights(),
            "curriculum": {"levels": levels.data, "probabilities": chances},
        }
        if archive:
            save_state(run.checkpoint(f"model_{now}"), state)
        if checkpoint:
            log.sync()
            save_state(
                run.checkpoint(),
                state
                | {"student": self.student.state_dict(), "teacher": self.teacher.state_dict()},
            )

    def _restore(self, run: RunFolder) -> None:
        state = load_state(run.checkpoint())
        if "teacher" not in state:
            raise DredError(
                f"{run.checkpoint()} holds weights alone and cannot be resumed: use it as "
                "finetune_from"
            )
        try:
            self.student.load_state_dict(state["student"])
            self.teacher.load_state_dict(state["teacher"])
            self.count = Counters(**state["counters"])
        except (KeyError, RuntimeError, TypeError, ValueError) as error:
            raise DredError(
                f"{run.checkpoint()} is not a checkpoint of this run: {first_line(error)}"
            ) from error
        if self.count.updates and len(run.read_logs(self.count.updates)) < self.count.updates:
            raise DredError(f"{run.logs} is damaged: it has fewer rows than the run has updates")
        say(f"Resuming {run.path} from update {self.count.updates}")


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else float("nan")


def _outcomes(episodes: Episodes) -> Stats:
    means = {
        "mean_return": episodes.returns,
        "solved_rate": episodes.solved,
        "episode_length": episodes.lengths,
    }
    return {name: _mean(values) for name, values in means.items()} | {"episodes": len(episodes)}
