"""Why a curriculum may have nothing to choose by."""

from dred.curriculum.history import History

EVERY = 1000
"""Episodes between two looks. Before the first, a sparse reward may well not have been found."""
_MOST_AWAITED = 50_000  # some trainers never play most of what they sample


def diagnosis(history: History, solved_at: float | None) -> str | None:
    """Why the episodes so far give a curriculum nothing to choose by, if that is so."""
    if not history.graded and 0 < history.sums["solved"].sum() < history.sums["episodes"].sum():
        return None  # whatever is yet to be counted
    history.settle()
    # The first episodes to end are the short ones, which may well all go the same way.
    is_early = history.episodes < min(history.sums["sampled"].sum() / 2, _MOST_AWAITED)
    if history.scores_only or is_early:
        return None
    (least, best), count = history.extremes, history.episodes
    solved = history.sums["solved"].sum()
    if history.graded:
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
        cause = f"if a return up to {best:g} is a success, set solved_at, or else add easier levels"
    return f"none of the {count:,} episodes so far was solved: {cause}"


def _solves(value: float, solved_at: float | None) -> bool:
    """Whether that return is a success, where no flag is reported."""
    return value > 0 if solved_at is None else value >= solved_at
