"""A control for synthetic instructions: pay for the same route, with no sentences and no judge.

python -m experiments.routes domain=maze reward=instructions reward.coefficient=0.1 ...

The arguments are those of `dred train`. Of the `reward` settings, only the coefficient is read.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np

import dred
from dred.core.levels import Levels
from dred.core.protocols import Domain
from dred.grids.actions import IDLE
from dred.instructions.memo import Memo
from dred.instructions.shaping import Rules, Shaper
from dred.instructions.simulator import ShapedSimulator
from dred.instructions.synthetic import SEPARATOR, SPAN, routes
from dred.students.ppo import PPOStudent
from dred.support.types import Array, Config


def code(actions: Sequence[int]) -> str:
    """Without their order, which the default judge does not see either."""
    return str(sorted(actions))


class Matching:
    """Stands in for a judge: actions fit a `code` if it is theirs."""

    def read(self, sentences: Sequence[str]) -> None:
        pass

    def chances(self, sentences: Sequence[str], actions: Array) -> Array:
        fits = np.array(sentences) == [code(window) for window in actions.tolist()]
        return np.column_stack([~fits, fits]).astype(float)


def coded_routes(domain: Domain, levels: Levels) -> Array:
    """Each level's route, cut where the instructions cut it."""
    return np.array(
        [
            SEPARATOR.join(
                code(route[end - SPAN : end]) for end in range(SPAN, len(route) + 1, SPAN)
            )
            for route in routes(domain, levels)
        ],
        object,
    )


def pay_for_routes(student: PPOStudent, domain: Domain, settings: Config, _: Path) -> None:
    known = Memo(100_000)

    def instruct(levels: Levels) -> list[str]:
        ids = levels.ids.tolist()
        return list(known.rows(ids, lambda new: coded_routes(domain, levels[np.array(new)])))

    rules = Rules(order="in_turn", interval=1, window=SPAN, coefficient=settings["coefficient"])
    shaper = Shaper(Matching(), rules, student.num_envs, IDLE)
    simulator = ShapedSimulator(domain, student.simulator, shaper, instruct)
    student.learn_in(simulator, simulator.stats)


def train(overrides: Sequence[str]) -> dred.Run:
    with patch("dred.instructions.training.shape_rewards", pay_for_routes):
        return dred.train(overrides=overrides)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="+")
    train(parser.parse_args().overrides)
