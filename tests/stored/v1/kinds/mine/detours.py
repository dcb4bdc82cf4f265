"""A score and a generator of one's own. `method/detours.yaml` composes them into a method.

dred train --config-dir examples/my_method method=detours
"""

import numpy as np

import dred


@dred.score("value")
def slow_success(episodes: dred.Episodes, history: dred.History) -> np.ndarray:
    """High where the student reached the goal later than its critic expected."""
    expected = episodes.mean_over_steps(episodes.signals["value"])
    return episodes.solved * np.abs(expected - episodes.returns)


class Mirror:
    """Flips each parent left to right."""

    def generate(self, n: int, rng: np.random.Generator, parents: dred.Levels) -> dred.Levels:
        chosen = parents[rng.integers(0, len(parents), n)]
        return dred.Levels.of(
            chosen.data[:, :, ::-1], origin="mirror", depth=chosen.info["depth"] + 1
        )
