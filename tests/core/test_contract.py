"""`check_domain`, on the built-in domains and on broken ones."""

from dataclasses import dataclass

import numpy as np
import pytest

from dred import Boids, CaveEscape, DredError, FrozenLake, check_domain
from dred.domains.frozen_lake.simulator import LakeSimulator


@pytest.mark.parametrize(
    "domain", [CaveEscape(see_through_walls=False), FrozenLake(slippery=True), Boids()]
)
def test_the_built_in_domains_keep_the_contract(domain):
    assert check_domain(domain) is None


class Forgetful(LakeSimulator):
    STATE = ("maps", "players")

    def load_state_dict(self, state):
        super().load_state_dict(state)
        self.streams = np.zeros((len(self.maps), 1), np.int64)


class Unseeded(LakeSimulator):
    def reset(self, slots, levels, seeds):
        super().reset(slots, levels, np.arange(len(slots)))


class Restless(LakeSimulator):
    def step(self, actions):
        self.players[:, -1] = 1
        return super().step(actions)


@pytest.mark.parametrize(
    ("kind", "rule"),
    [(Forgetful, "all state"), (Unseeded, "level and seed"), (Restless, "stand still")],
)
def test_check_domain_names_the_broken_rule(kind, rule):
    @dataclass(frozen=True)
    class Broken(FrozenLake):
        def simulator(self, slots):
            return kind(slots, 5, True, 8)

    with pytest.raises(DredError, match=rule):
        check_domain(Broken())
