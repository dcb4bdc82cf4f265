"""Why a curriculum may have nothing to choose by."""

from dred.curriculum.lessons import Lessons
from dred.curriculum.rounds import Rounds

_EVERY = 1000
"""Episodes between two looks. Before the first, a sparse reward may well not have been found."""
_MOST_AWAITED = 50_000  # some trainers never play most of what they sample


def diagnosis(lessons: Lessons, count: int, solved_at: float | None) -> str | None:
    """What there is to say after `count` more episodes, if anything."""
    rounds, teacher = lessons.rounds, lessons.teacher
    if rounds.episodes % _EVERY >= count:
        return None
    message = _of_results(rounds, solved_at)
    if not message and hasattr(teacher, "diagnosis"):
        message = teacher.diagnosis(rounds.success.is_known)
    return message


def _of_results(rounds: Rounds, solved_at: float | None) -> str | None:
    """Why the episodes so far give a curriculum nothing to choose by, if that is so."""
    if rounds.success.is_known and 0 < rounds.sums["solved"].sum() < rounds.sums["episodes"].sum():
        return None  # whatever is yet to be counted
    rounds.count_reports()
    # The first episodes to end are the short ones, which may well all go the same way.
    is_early = rounds.episodes < min(rounds.sampled_count / 2, _MOST_AWAITED)
    if rounds.success.scores_only or is_early:
        return None
    (least, best), count = rounds.extremes, rounds.episodes
    solved = rounds.sums["solved"].sum()
    if not rounds.success.is_known:
        cause = "check that the task's own reward is reported"
        return (
            f"all {count:,} episodes so far returned {best:g}: {cause}" if least == best else None
        )
    if solved == count:
        cause = "the levels may be too easy"
        if least < best and _solves(least, solved_at):
            cause += f", or solved_at too low for returns from {least:g} to {best:g}"
        return f"all {count:,} episodes so far were solved: {cause}"
    if solved:
        return None
    if _solves(best, solved_at):  # so the trainer's own flags said no
        cause = f"returns reach {best:g}, so check the flags of success, or add easier levels"
    elif least == best:
        cause = f"each returned {best:g}, so add easier levels, or check the reward"
    elif solved_at is not None:
        cause = f"the best return is {best:g}, so solved_at={solved_at:g} may be too high"
    else:
        cause = f"returns reach {best:g}, so check the flags of success, or add easier levels"
    return f"none of the {count:,} episodes so far was solved: {cause}"


def _solves(value: float, solved_at: float | None) -> bool:
    """Whether that return is a success by the user's own threshold."""
    return solved_at is not None and value >= solved_at
