"""What a film holds in memory."""

import numpy as np

from dred import CaveEscape
from dred.evaluation.agents import baselines
from dred.evaluation.filming import trace
from dred.evaluation.scoring import EvalSettings


def test_a_film_holds_a_large_map_once():
    domain = CaveEscape(max_steps=50).sized((255, 255))
    states = trace(
        baselines(domain)[0], domain.simple_levels(1, np.random.default_rng(0)), EvalSettings()
    ).states
    assert len(states) == 51
    assert len({id(state["grids"]) for state in states}) == 1
