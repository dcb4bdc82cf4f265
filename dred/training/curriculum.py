"""A teacher, as any training loop sees it."""

from typing import Any

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.core.protocols import Lesson
from dred.support.types import Array, State, Stats
from dred.teachers.cycles import as_teacher


class BaseCurriculum:
    def __init__(self, teacher: Any):
        self.teacher = as_teacher(teacher)

    @property
    def needs(self) -> frozenset[str]:
        return self.teacher.needs

    def ask(self, progress: float) -> Lesson:
        return self.teacher.ask(progress)

    def draw(self, n: int) -> Levels:
        return self.teacher.draw(n)

    def tell(self, episodes: Episodes) -> Stats:
        return self.teacher.tell(episodes)

    def distribution(self) -> tuple[Levels, Array]:
        return self.teacher.distribution()

    def state_dict(self) -> State:
        return self.teacher.state_dict()

    def load_state_dict(self, state: State) -> None:
        self.teacher.load_state_dict(state)
