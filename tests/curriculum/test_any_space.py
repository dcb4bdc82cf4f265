"""Any order of calls on any kind of space, against a list of what was given and reported."""

import json
import pickle
from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

import dred
from dred import Curriculum, DredError, methods
from dred.spaces.seeds import Seeds

COUNT, FIRST, REMOVED = 40, 12, 3
KINDS = {"w": dred.Log(0.1, 10), "n": range(5), "terrain": dred.Choice("ice", "mud"), "wind": bool}
ROWS = [
    {"w": (i + 1) / 4, "n": i % 5, "terrain": ["ice", "mud"][i % 3 > 0], "wind": i % 2 > 0}
    for i in range(COUNT)
]
TASKS = {"a": {"n": range(40), "on": bool}, "b": {"n": range(20, 99), "w": dred.Log(1, 50)}}
BRANCHED = [
    {"task": "a", "n": i, "on": i % 4 > 1} if i % 2 else {"task": "b", "n": 20 + i, "w": 1 + i / 2}
    for i in range(COUNT)
]
PROGRAMS = [{"task": "ab"[i % 2], "code": [i % 7] * (1 + i // 2)} for i in range(COUNT)]
FRONTIER = methods.Frontier(candidates=8, memory=100)


def program(rng):
    return {"task": rng.choice(["a", "b"]), "code": rng.integers(7, size=rng.integers(30))}


def lengthened(level, rng):
    return level | {"code": [*level["code"], rng.integers(7)]}


@cache
def kind(name):
    """The space, all items, and what turns some of those into `levels`."""
    if name == "tiles":
        maze = dred.Maze().sized((7, 7))
        grids = maze.random_levels(COUNT, np.random.default_rng(0)).data.tolist()
        return maze, grids, lambda some: dred.Levels.of(np.array(some, np.uint8))
    return {
        "list": (None, [f"task {i % 9}" if i % 4 else (i, None) for i in range(COUNT)], list),
        "table": (None, ROWS, pd.DataFrame),
        "seeds": (Seeds(), [2**62 + 7 * i for i in range(COUNT)], list),
        "parameters": (dred.Parameters(KINDS), ROWS, pd.DataFrame),
        "growing": (dred.Parameters(), ROWS, pd.DataFrame),
        "branches": (dred.Parameters({"task": dred.Choice(TASKS)}), BRANCHED, pd.DataFrame),
        "space": (dred.Space(program, lengthened), PROGRAMS, list),
    }[name]


def plain(items):
    return [item.tolist() if isinstance(item, np.ndarray) else item for item in items]


class Calls(RuleBasedStateMachine):
    """`kept` is never saved. `resumed` is replaced by copies of itself, and must not differ."""

    def __init__(self, name, method, shares):
        super().__init__()
        (self.space, self.items, self.given), self.method = kind(name), method
        self.edges, self.sampled, self.reported = [0, FIRST], [], []
        self.shares, self.removed, self.learned = shares, set(), []

    def build(self, seed):
        """With all the levels so far at once."""
        levels = self.given(self.items[: self.edges[-1]])
        return Curriculum(self.space, self.method, levels, 5000, seed=seed, shares=self.shares)

    @initialize(seed=st.integers(0, 9))
    def begin(self, seed):
        self.kept, self.resumed, self.rng = *map(self.build, [seed] * 2), np.random.default_rng(0)
        self.sample(FIRST, distinct=False)
        if seed % 2:
            self.remove(seed)

    @rule(n=st.integers(1, FIRST - REMOVED), distinct=st.booleans())
    def sample(self, n, distinct):
        batch, other = (each.sample(n, distinct) for each in (self.kept, self.resumed))
        assert batch.ids.tolist() == other.ids.tolist()
        assert len(set(batch.ids) if distinct else batch.ids) == n
        known = self.items[: self.edges[-1]]
        for place, item in zip(other.index, plain(other.items), strict=True):
            assert item == known[place] if place >= 0 else self.space and item not in known
        assert not self.removed & set(other.index)
        self.sampled += batch.ids.tolist()
        for column, shares in (self.shares or {}).items():
            self.learned += [item[column] for item in other[other.info["learn"]].items]
            for part, share in shares.items():
                assert abs(self.learned.count(part) - share * len(self.learned)) <= 2

    @rule(n=st.integers(1, 70), group=st.sampled_from([1, 1, 4]))
    def report(self, n, group):
        ids, solved = self.rng.choice(self.sampled, n), self.rng.random((n, group)) < 0.5
        for each in (self.kept, self.resumed):
            each.report(ids, solved=solved, lengths=np.full(n, 2))
        self.reported += zip(ids.repeat(group).tolist(), solved.ravel().tolist(), strict=True)

    @rule()
    def report_badly(self):
        with pytest.raises(DredError, match="unknown level id"):
            self.resumed.report([self.sampled[-1], 2**40], returns=[1, 0])

    @precondition(lambda self: self.edges[-1] < COUNT)
    @rule(n=st.integers(1, 9))
    def add(self, n):
        self.edges.append(min(self.edges[-1] + n, COUNT))
        for each in (self.kept, self.resumed):
            each.add(self.given(self.items[slice(*self.edges[-2:])]))

    @precondition(lambda self: len(self.removed) < REMOVED)
    @rule(place=st.integers(0, COUNT))
    def remove(self, place):
        self.removed.add(place := place % self.edges[-1])
        for each in (self.kept, self.resumed):
            each.remove([place])

    @rule()
    def save_and_load(self):
        state = json.dumps(self.resumed.state_dict())
        self.resumed = self.build(seed=99)
        self.resumed.load_state_dict(json.loads(state))

    @rule()
    def pickle(self):
        self.resumed = pickle.loads(pickle.dumps(self.resumed))

    def teardown(self):
        """What was reported is also known to a curriculum of all the levels, given at once."""
        if not self.sampled:
            return
        self.sample(1, distinct=False)  # so that no short run goes without a load in mid-round
        assert self.kept.state_dict() == self.resumed.state_dict()
        self.save_and_load()
        self.sample(3, distinct=False)
        assert self.kept.state_dict() == self.resumed.state_dict()
        self.edges = [0, COUNT]
        grown = self.build(seed=0)
        grown.load_state_dict(self.resumed.state_dict())
        visits = Counter(level for level, _ in self.reported)
        wins = Counter(level for level, won in self.reported if won)
        table = grown.table()
        assert table.index[:COUNT].tolist() == list(range(COUNT))
        assert table["visits"].tolist() == [visits[level] for level in table["level_id"]]
        solved = (table["observed_success"] * table["visits"]).fillna(0).round()
        assert solved.tolist() == [wins[level] for level in table["level_id"]]
        assert table["probability"].sum() == pytest.approx(1)
        assert not table["probability"].iloc[list(self.removed)].any()
        for column, shares in (self.shares or {}).items():
            assert table.groupby(column)["probability"].sum().to_dict() == pytest.approx(shares)
        assert grown.steps == 2 * len(self.reported)


METHODS = {"uniform": "uniform", "plr": methods.PLR(score="learnability"), "frontier": FRONTIER}
METHODS["edits"] = methods.AccelD(score="learnability", capacity=8, propose_every=1)
METHODS["turns"] = replace(FRONTIER, generator="symmetries")  # a new maze curriculum trains a VAE
BY_TERRAIN, BY_TASK = {"terrain": {"ice": 0.75, "mud": 0.25}}, {"task": {"a": 0.25, "b": 0.75}}
CASES = [
    pytest.param(name, METHODS[method], shares, id=f"{name}-{method}" + "-shares" * bool(shares))
    for name, shares, chosen in [
        ("list", None, "uniform plr frontier"),
        ("table", None, "uniform frontier"),
        ("table", BY_TERRAIN, "uniform plr frontier"),
        ("seeds", None, "plr frontier"),
        ("parameters", None, "uniform edits"),
        ("growing", None, "plr frontier"),
        ("branches", None, "edits frontier"),
        ("branches", BY_TASK, "edits frontier"),
        ("space", None, "uniform edits frontier"),
        ("space", BY_TASK, "plr frontier"),
        ("tiles", None, "plr edits turns"),
    ]
    for method in chosen.split()
]


@pytest.mark.parametrize(("name", "method", "shares"), CASES)
def test_sample_report_add_remove_save_and_load_in_any_order(name, method, shares):
    quick = settings(
        max_examples=4, stateful_step_count=20, derandomize=True, deadline=None, phases=["generate"]
    )
    run_state_machine_as_test(lambda: Calls(name, method, shares), settings=quick)
