"""The training loop: ask, play, tell, log, evaluate, checkpoint."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from typing import Literal

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.playing import play_out
from dred.core.protocols import Domain, Student
from dred.curriculum.curriculum import Curriculum
from dred.data.migrations import migrate_checkpoint
from dred.data.runs import RunFolder
from dred.nn.checkpoints import load_state, save_state
from dred.support.errors import DredError, Paused, first_line
from dred.support.files import reporting_writes, write_text
from dred.support.jit import compiling_seconds
from dred.support.messages import progress_bar, say, warn
from dred.support.random import children
from dred.support.signals import HeldSignals
from dred.support.types import Count, Natural, Stats
from dred.training.callbacks import Callback, TensorBoard, calling_back
from dred.training.logs import LogFile
from dred.training.watching import DrawnLevels, mean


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
    held_out_first: bool = False
    held_out_greedy: bool = False
    until: str | None = None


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
        curriculum: Curriculum,
        schedule: Schedule,
        held_out: Levels | None = None,
    ):
        if missing := curriculum.needs - student.provides:
            raise DredError(
                f"the teacher needs the signal {', '.join(sorted(missing))}, which "
                f"{type(student).__name__} "
                "does not provide: choose a score that needs none, such as learnability"
            )
        self.domain, self.student, self.curriculum = domain, student, curriculum
        self.schedule, self.held_out = schedule, held_out
        self.count = Counters()
        self._drawn = DrawnLevels(domain)
        self._tested = ""
        self._show: Callable[[int, str], None] = lambda done, note: None

    @property
    def progress(self) -> float:
        return self.count.updates / self.schedule.updates

    def _score(self, trial: Levels) -> Episodes:
        """Play each level once, without learning."""
        if not len(trial):
            return Episodes.concatenate([])
        episodes = self.student.score(trial, self.curriculum.needs)
        self.count.scoring_steps += episodes.steps
        if not self.count.updates:
            self._show(0, f"scoring levels first: {self.count.scoring_steps:,} steps")
        return episodes

    def _learn(self) -> Episodes:
        curriculum = self.curriculum
        episodes = self.student.collect(self._drawn.watch(curriculum.draw), curriculum.needs)
        self.count.unlogged |= self._outcomes(episodes) | self.student.update(self.progress)
        self.count.updates += 1
        self.count.train_steps += episodes.steps
        return episodes

    def _outcomes(self, episodes: Episodes) -> Stats:
        return {
            "mean_return": mean(episodes.returns),
            "solved_rate": self.curriculum.solved_rate(episodes),
            "episode_length": mean(episodes.lengths),
            "episodes": len(episodes),
        }

    def train(self, run: RunFolder, callbacks: Sequence[Callback] = ()) -> None:
        """Train to the end, from the run's checkpoint if it has one, unless asked to stop."""
        if run.checkpoint().exists():
            self._restore(run)
        with ExitStack() as ending:
            for callback in callbacks:
                ending.enter_context(calling_back(callback, run, self.count.updates))
            ending.enter_context(run.recording())
            if hasattr(self.student, "record_in"):
                self.student.record_in(run.language, self.schedule.until)
            if self.schedule.tensorboard:
                callbacks = [TensorBoard(), *callbacks]
                ending.enter_context(calling_back(callbacks[0], run, self.count.updates))
            signals = ending.enter_context(HeldSignals())
            self._show = ending.enter_context(progress_bar(run.name, self.schedule.updates))
            try:
                self._loop(run, callbacks, signals)
            except Paused as pause:
                self._save_history(run)
                say(f"{pause}: run the same command, without that `until`, to go on")

    def _loop(self, run: RunFolder, callbacks: Sequence[Callback], signals: HeldSignals) -> None:
        log = LogFile(run.logs, self.count.updates)
        if self.schedule.held_out_first and not self.count.cycles:
            self.count.unlogged |= self._test("untrained")
        began = _clock() - self.count.seconds
        while self.count.updates < self.schedule.updates:
            before, stopped = asdict(self.count), False
            self.cycle(run)
            self.count.seconds = _clock() - began
            if self.count.updates > before["updates"]:
                row = self._report(run)
                log.write(row)
                with reporting_writes(None):  # what a user's callback saves is the user's
                    stopped = False in [callback.on_update(dict(row)) for callback in callbacks]
                note = f"return {row['mean_return']:.2f}, {self._tested}{row['sps']:,.0f} steps/s"
                self._show(self.count.updates, note)
            pausing = (stopped or bool(signals.received)) and self.progress < 1
            self._save_if_due(run, log, before[self.schedule.checkpoint_basis], pausing)
            if pausing:
                self._save_history(run)
                place = f"{run.checkpoint()} at update {self.count.updates}"
                say(f"Saved {place}: run the same command to resume")
                signals.deliver()  # training goes on if a launcher's handler returns
                if stopped:
                    return
        self._save_history(run)
        run.finish()

    def _save_history(self, run: RunFolder) -> None:
        """A checkpoint has it too, so a user's file in its way is no reason to fail the run."""
        try:
            for name, text in self.curriculum.host_files().items():
                if (path := run.claim(name)) is None:
                    return
                write_text(path, text)
        except DredError as error:
            warn(f"the history is not written: {error}")

    def cycle(self, run: RunFolder | None = None) -> None:
        """Ask, play and tell, until a lesson is the last."""
        stats: Stats = {}
        progress, last = self.progress, False
        try:
            while not last:
                trial, last = self.curriculum.ask(progress)
                episodes = self._learn() if trial is None else self._score(trial)
                stats |= self.curriculum.tell(episodes)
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
        row |= self._drawn.metrics()
        picture = f"screenshots/update_{count.updates}.png"
        if self._due(self.schedule.screenshot_interval) and (path := run.claim(picture)):
            self._drawn.photograph(path)
        if self._due(self.schedule.held_out_interval):
            row |= self._test("held_out")
        return row

    def _test(self, name: str) -> Stats:
        if self.held_out is None:
            return {}
        policy = (
            self.student.policy(True) if self.schedule.held_out_greedy else self.student.policy()
        )
        episodes = play_out(self.domain, policy, self.held_out, children(self.held_out.ids, 0))
        self._tested = f"validation {mean(episodes.returns):.2f}, "
        solved = self.curriculum.solved_rate(episodes)
        return {f"{name}_return": mean(episodes.returns), f"{name}_solved": solved}

    def _save_if_due(self, run: RunFolder, log: LogFile, previous: int, force: bool) -> None:
        schedule = self.schedule
        now = getattr(self.count, schedule.checkpoint_basis)
        archive, checkpoint = (
            bool(interval) and now > previous and now % interval == 0
            for interval in (schedule.archive_interval, schedule.checkpoint_interval)
        )
        checkpoint = checkpoint or force or self.progress == 1
        if not (archive or checkpoint):
            return
        levels, chances = self.curriculum.distribution()
        state = {
            "counters": asdict(self.count),
            "weights": self.student.weights(),
            "curriculum": {"levels": levels.data, "probabilities": chances},
        }
        if archive and (path := run.claim(f"model_{now}.tar")):
            save_state(path, state)
        if checkpoint:
            log.sync()
            save_state(
                run.checkpoint(),
                state
                | {"student": self.student.state_dict(), "teacher": self.curriculum.state_dict()},
            )

    def _restore(self, run: RunFolder) -> None:
        state = load_state(run.checkpoint())
        if "teacher" not in state:
            raise DredError(
                f"{run.checkpoint()} holds weights alone and cannot be resumed: use it as "
                "finetune_from"
            )
        try:
            state = migrate_checkpoint(state)
            self.student.load_state_dict(state["student"])
            self.curriculum.load_state_dict(state["teacher"])
            self.count = Counters(**state["counters"])
        except (DredError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise DredError(
                f"{run.checkpoint()} is not a checkpoint of this run: {first_line(error)}"
            ) from error
        if self.count.updates and len(run.read_logs(self.count.updates)) < self.count.updates:
            raise DredError(f"{run.logs} is damaged: it has fewer rows than the run has updates")
        say(f"Resuming {run.path} from update {self.count.updates}")


def _clock() -> float:
    """Seconds, without those spent on compiling kernels."""
    return time.perf_counter() - compiling_seconds()
