import gymnasium
import pandas as pd
import pytest

import dred

SEEDS = pd.DataFrame({"seed": [7]})


@pytest.mark.parametrize("levels", [SEEDS, SEEDS["seed"], SEEDS["seed"].to_numpy()])
def test_a_tables_seed_can_be_given_to_reset(levels):
    (item,) = dred.Curriculum(levels=levels).sample(1).items
    env = gymnasium.make("CartPole-v1")
    seen = env.reset(seed=item["seed"] if levels is SEEDS else item)[0]
    assert seen.tolist() == env.reset(seed=7)[0].tolist()
