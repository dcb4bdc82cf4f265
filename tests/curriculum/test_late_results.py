"""Results count however late they come, and for the settings under which they were drawn."""

from collections import deque

import gymnasium
import numpy as np
import pandas as pd
import pytest

from dred import Curriculum, DredError, Lesson, Parameters, methods
from dred.curriculum import lessons, table
from dred.integrations import CurriculumVectorEnv

SPACE = Parameters({"x": (0.0, 1.0), "y": (0.0, 1.0)})
ROWS = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["x", "y"])
LAG, BATCH = 4096, 64


def make(name):
    special = {
        "ladder": methods.Ladder(by="x", rungs=10),
        "alp_gmm": methods.ALPGMM(most_gaussians=2),
    }
    rows = ROWS if methods.BY_NAME[name]().spelled_out().needs.data != "unused" else None
    return Curriculum(SPACE, special.get(name, name), rows, steps=10**5)


def lagging(curriculum, outcome, batches):
    """Each result comes `LAG` episodes late, in pieces that are not the batches."""
    waiting = deque()
    for _ in range(batches):
        batch = curriculum.sample(BATCH)
        waiting.extend(zip(batch.ids.tolist(), outcome(batch).tolist(), strict=True))
        while len(waiting) > LAG:
            ids, solved = zip(*(waiting.popleft() for _ in range(24)), strict=True)
            curriculum.report(ids, solved=solved, lengths=np.ones(24))
    return batches * BATCH - len(waiting)


@pytest.mark.parametrize("name", sorted(methods.BY_NAME.keys() - {"vae_steered"}))
def test_every_method_counts_results_that_come_4096_episodes_late(name):
    def taught(edge):
        curriculum, rng = make(name), np.random.default_rng(0)
        count = lagging(curriculum, lambda b: b.data[:, 0] + rng.normal(0, 0.1, BATCH) < edge, 150)
        assert curriculum.history["episodes"].iloc[-1] == count
        assert visits(curriculum) == count
        return curriculum.distribution()

    (levels, chances), (others, other_chances) = taught(0.05), taught(0.8)
    is_alike = np.array_equal(levels.ids, others.ids) and np.array_equal(chances, other_chances)
    assert is_alike == (name in ("uniform", "dr"))
    if name in ("frontier", "sfl", "robust_plr", "accel_sfl", "plr", "vae_dred", "ladder"):
        assert chances @ levels.data[:, 0] < other_chances @ others.data[:, 0]


def visits(curriculum):
    return curriculum._lessons.state_dict()["table"]["visits"].sum()


def test_the_results_of_a_trial_that_has_closed_still_admit_its_levels():
    curriculum = Curriculum(SPACE, methods.VAEDRED(propose_every=1), ROWS, steps=10**5)
    tried = []
    for _ in range(40):
        batch = curriculum.sample(16)
        tried += batch.ids[~batch.info["learn"]].tolist()
        curriculum.report(ids := batch.ids[batch.info["learn"]], ids % 2, lengths=np.ones(len(ids)))
    assert (curriculum.distribution()[0].index >= 0).all()
    for _ in range(10):
        curriculum.report(tried[:16], returns=np.arange(16) < 8, lengths=np.ones(16))
    levels = curriculum.distribution()[0]
    assert set(levels.ids[levels.index < 0]) == set(tried[:8])


class Course(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    next_level = None

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.difficulty, self.left = self.next_level["difficulty"], self.np_random.integers(10, 30)
        return 0, {}

    def step(self, action):
        self.left -= 1
        return 0, float(self.left == 0 and self.difficulty == 0), self.left == 0, False, {}


def test_a_ladder_under_many_environments_stays_where_the_agent_is():
    curriculum = Curriculum(
        levels=[{"difficulty": row % 20} for row in range(400)], method="ladder"
    )
    envs = CurriculumVectorEnv(gymnasium.vector.SyncVectorEnv([Course] * 1024), curriculum)
    envs.reset(seed=0)
    for _ in range(120):
        envs.step(np.zeros(1024, int))
    assert curriculum.table().query("visits > 0")["difficulty"].max() in (1, 2)


def test_old_failures_do_not_take_a_ladder_down():
    curriculum = Curriculum(levels=[{"difficulty": n} for n in range(8)], method="ladder")
    late = curriculum.sample(LAG)
    for _ in range(3):
        curriculum.report(curriculum.sample(128).ids, solved=np.ones(128))
    assert curriculum.stats["ladder_limit"] == 3
    curriculum.report(late.ids, solved=np.zeros(LAG))
    assert curriculum.stats["ladder_limit"] == 3


def test_one_batch_at_adrs_start_moves_each_side_by_one_step():
    curriculum = Curriculum(Parameters({"slope": (0.0, 10.0)}), methods.ADR(start={"slope": 1.0}))
    for ids in curriculum.sample(LAG).ids.reshape(-1, BATCH):
        curriculum.report(ids, returns=np.ones(BATCH))
    slopes = curriculum.sample(500).data
    assert (slopes.min(), slopes.max()) == pytest.approx((0.5, 1.5))


def test_late_groups_on_generated_levels_move_frontiers_prediction():
    def predicted(reward):
        curriculum = Curriculum(Parameters({"n": range(1, 41), "x": (0.0, 1.0)}))
        rng = np.random.default_rng(0)
        late = curriculum.sample(256)
        for step in range(14):
            if step == 13:
                curriculum.report(late.ids, returns=np.full((256, 8), reward))
            batch = curriculum.sample(64)
            chances = 1 / (1 + np.exp(batch.data[:, :1] - 5))
            curriculum.report(batch.ids, returns=rng.random((64, 8)) < chances)
        return curriculum.figures()["predicted_success"]

    assert predicted(1.0) - predicted(0.0) > 0.05


@pytest.mark.parametrize("times", [2, 8])
def test_late_results_that_are_repeated_do_not_lift_a_ladder(times):
    curriculum = Curriculum(levels=[{"difficulty": n % 20} for n in range(400)], method="ladder")
    waiting = deque(curriculum.sample(BATCH) for _ in range(LAG // BATCH))
    for _ in range(200):
        waiting.append(curriculum.sample(BATCH))
        late = waiting.popleft().repeat(times)
        curriculum.report(late.ids, solved=late.index % 20 == 0)
        assert curriculum.stats.get("ladder_limit", 0) <= 2


def test_missing_results_do_not_hold_a_ladder_back():
    curriculum = Curriculum(levels=[{"difficulty": n % 20} for n in range(400)], method="ladder")
    for _ in range(22 * 4):
        curriculum.report(curriculum.sample(BATCH).ids[:32], solved=np.ones(32))
    assert curriculum.stats["ladder_limit"] == 19


def test_a_ladder_keeps_its_limit_when_levels_are_added():
    curriculum = Curriculum(levels=[{"difficulty": 5}] * 4, method=methods.Ladder(rungs=1))
    curriculum.add([{"difficulty": 99}] * 4)
    curriculum.report(curriculum.sample(128).ids, solved=np.arange(128) < 48)
    assert curriculum.stats["ladder_limit"] == 5


def test_a_teacher_gets_back_what_it_drew_under():
    class Numbering:
        needs, draws, distribution, state_dict, load_state_dict = frozenset(), 0, None, None, None

        def ask(self, progress):
            return Lesson()

        def draw(self, n):
            self.draws += 1
            levels = SPACE.random_levels(n, np.random.default_rng(self.draws))
            return levels.with_info(drawn_under=self.draws)

        def tell(self, episodes):
            self.told = episodes.drawn_under.tolist()

    curriculum = Curriculum(SPACE, Numbering(), round_size=3)
    first, second = curriculum.sample(2), curriculum.sample(1)
    curriculum.report([*second.ids, *first.ids], returns=[0, 1, 0])
    assert curriculum.teacher.told == [2, 1, 1]
    assert "drawn_under" not in first.info


@pytest.mark.parametrize("name", ["dr", "accel", "alp_gmm", "adr", "frontier"])
def test_the_window_bounds_the_state_and_keeps_a_long_episodes_level(name, monkeypatch):
    monkeypatch.setattr(lessons, "REPORTED", 300)
    monkeypatch.setattr(table, "_SPARE_ROWS", 50)
    monkeypatch.setattr(table, "LATEST", 8)
    method = methods.ALPGMM(fit_every=10**6) if name == "alp_gmm" else name
    curriculum = Curriculum(SPACE, method)
    long, done = curriculum.sample(8), curriculum.sample(8)
    curriculum.report(done.ids, returns=done.ids % 2)
    for _ in range(150):
        curriculum.report(ids := curriculum.sample(32).ids, returns=ids % 2)
    state = curriculum._lessons.state_dict()
    assert len(state["table"]["ids"]) < 1.25 * (300 + 8 + 1024 * (name == "frontier") + 256) + 100
    assert sum(len(untold["level_ids"]) for untold in state["untold"]) < 300
    curriculum.report(long.ids, returns=np.ones(8))
    if name == "dr":
        with pytest.raises(DredError, match="unknown level id"):
            curriculum.report(done.ids, returns=np.ones(8))


def test_levels_that_are_never_reported_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(lessons, "AWAITED", 200)
    monkeypatch.setattr(table, "_SPARE_ROWS", 50)
    monkeypatch.setattr(table, "LATEST", 8)
    curriculum = Curriculum(SPACE, "dr")
    given = [curriculum.sample(50) for _ in range(40)]
    assert curriculum.state_dict()["table"]["ids"]["shape"][0] <= 350
    curriculum.report(np.concatenate([batch.ids for batch in given[-4:]]), returns=np.zeros(200))
    with pytest.raises(DredError, match="unknown level id"):
        curriculum.report(given[0].ids, returns=np.zeros(50))
