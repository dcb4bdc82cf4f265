"""Why a curriculum may have nothing to choose by."""

from dred.curriculum.history import History

EVERY = 1000
"""Episodes between two looks. Before the first, a sparse reward may well not have been found."""


def diagnosis(history: History, solved_at: float | None) -> str | None:
    """Why the episodes so far give a curriculum nothing to choose by, if that is so."""
    if not history.graded and 0 < history.sums["solved"].sum() < history.sums["episodes"].sum():
        return None  # whatever is yet to be counted
    history.settle()
    if history.scores_only:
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
        if least < best:
            cause += f", or solved_at too low for returns from {least:g} to {best:g}"
        return f"all {count:,} episodes so far were solved: {cause}"
    if solved:
        return None
    if least == best:
        cause = f"each returned {best:g}, so add easier levels, or check the reward"
    elif solved_at is not None and best < solved_at:
        cause = f"the best return is {best:g}, so solved_at={solved_at:g} may be too high"
    else:
        cause = f"if a return up to {best:g} is a success, set solved_at, or else add easier levels"
    return f"none of the {count:,} episodes so far was solved: {cause}"
