"""A rollout that stays on the network's device from its first step to its last."""

from typing import NamedTuple

import torch
from torch import Tensor

from dred.core.protocols import TensorRules
from dred.nn.actor_critic import ActorCritic


class Carry(NamedTuple):
    """What goes on from step to step.

    `state` is the simulator's, with a `level_ids` entry added.
    """

    state: dict[str, Tensor]
    memory: Tensor
    ended: Tensor


@torch.no_grad()
def roll_out(
    network: ActorCritic,
    rules: TensorRules,
    carry: Carry,
    pool: dict[str, Tensor],
    noise: Tensor,
    bootstrap: float,
) -> tuple[Carry, list[Tensor]]:
    """Take a step for each row of uniform `noise` [T, slots], giving `PPOStudent`'s columns.

    Asking the teacher for a level would mean waiting for the device, so episodes start from the
    first states in `pool`, taken in turn and from the top again if they run out. An episode cut by
    the time limit gains `bootstrap` times its last value.
    """
    state, memory, ended = carry
    taken = torch.zeros((), dtype=torch.int64, device=noise.device)
    steps = []
    for uniform in noise:
        starts = ended
        turn = (taken + starts.cumsum(0) - 1) % len(pool["level_ids"])
        taken = taken + starts.sum()
        state = {
            name: torch.where(starts.view(-1, *[1] * (held.ndim - 1)), pool[name][turn], held)
            for name, held in state.items()
        }
        observations = rules.observe(state)
        outputs, values, memory = network.advance(observations, memory * ~starts[:, None])
        log_p = outputs.log_softmax(1)
        actions = (log_p.exp().cumsum(1)[:, :-1] < uniform[:, None]).sum(1)
        reward, terminated, truncated, solved = rules.step(state, actions)
        ended, learned = terminated | truncated, reward
        if bootstrap:
            learned = (
                reward
                + bootstrap
                * (truncated & ~terminated)
                * network.advance(rules.observe(state), memory)[1]
            )
        log_probs = log_p.gather(1, actions[:, None])[:, 0]
        steps.append(
            (
                observations,
                starts,
                outputs,
                values,
                actions,
                log_probs,
                learned,
                state["level_ids"],
                reward,
                ended,
                solved,
            )
        )
    return Carry(state, memory, ended), [torch.stack(column) for column in zip(*steps, strict=True)]
