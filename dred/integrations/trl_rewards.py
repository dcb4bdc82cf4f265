"""From the rewards of TRL's reward functions to what a curriculum is told."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from dred.core.success import verdicts
from dred.curriculum.curriculum import Curriculum
from dred.support.errors import DredError
from dred.support.types import Array


class Results(NamedTuple):
    """Each is [groups, completions], as `Curriculum.report` takes it."""

    returns: Array
    solved: Array | None
    where: Array


def judges(solved_by: Any, functions: Sequence[Any], names: Sequence[str]) -> list[int]:
    """The places among `functions` of those that `solved_by` gives, or gives the `names` of."""
    places = []
    for judge in solved_by if isinstance(solved_by, list | tuple) else [solved_by]:
        found = [n for n, both in enumerate(zip(functions, names, strict=True)) if judge in both]
        if not found:
            raise DredError(
                f"solved_by={getattr(judge, '__name__', judge)!s:.60} is none of reward_funcs, "
                f"which are {', '.join(names)}. One that should not train can have a weight of 0"
            )
        places += found
    return places


def results(
    rewards: Any, weights: Any, args: Any, judges: list[int], curriculum: Curriculum
) -> Results:
    """`rewards` is [groups, completions, functions], with NaN for None; `args` a `GRPOConfig`."""
    rewards = rewards.masked_fill(rewards.isinf().any(-1, keepdim=True), torch.nan)
    solved_at = curriculum.solved_at
    if judges:
        marks = np.fmax.reduce(rewards[..., judges].numpy(), -1)
        passed = verdicts(marks, solved_at=1.0 if solved_at is None else solved_at)
        return Results(marks, passed, ~np.isnan(marks))
    returns = (rewards * weights).nansum(-1).numpy()
    solved = None if solved_at is None else verdicts(returns, solved_at=solved_at)
    aggregation = getattr(args, "multi_objective_aggregation", None)  # old TRL has none
    is_scaled = aggregation == "normalize_then_sum" or args.scale_rewards == "group"
    if aggregation == "normalize_then_sum" and len(weights) > 1:
        returns = (_normalized(rewards) * weights).nansum(-1).numpy()
    elif is_scaled and solved is None and not curriculum.part_names:  # a part has its own scale
        returns = _paid_alike(returns)
    return Results(returns, solved, ~rewards.isnan().all(-1).numpy())


def _paid_alike(returns: Array) -> Array:
    """If every group pays either 0 or a prize of its own, with the same prize for all.

    TRL divides a group by its deviation, so topics that pay 1 and 5 teach alike. Graded rewards
    stay as they are: divided so, a cost for length would look like the gap from right to wrong.
    """
    prizes, is_paid = returns.max(1, keepdims=True), returns != 0
    contested = prizes[is_paid.any(1) & ~is_paid.all(1)]
    if not len(contested) or (returns < 0).any() or (is_paid & (returns != prizes)).any():
        return returns
    return np.where(np.isin(returns, contested), contested.max(), returns)


def _normalized(rewards: Any) -> Any:
    """[groups, completions, functions]: each function's rewards, free of its unit.

    Within a group they differ as TRL's normalised rewards do. TRL also moves each group's mean to
    0, which would hide how hard a prompt is. Here it is a share of the batch's largest reward.
    """
    rewards = rewards.double()  # so that the mean of equal rewards is exact
    means = rewards.nanmean(1, keepdim=True)
    others = (~rewards.isnan()).sum(1, keepdim=True) - 1
    spreads = ((rewards - means).square().nansum(1, keepdim=True) / others.clamp(min=1)).sqrt()
    largest = rewards.nan_to_num().abs().amax((0, 1))
    return (rewards - means) / (spreads + 1e-4) + means / largest.where(largest > 0, 1)
