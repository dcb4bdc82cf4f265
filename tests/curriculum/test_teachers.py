from dataclasses import replace

import numpy as np
import pytest
from helpers import config, episodes
from scipy import stats

from dred import Curriculum, Episodes, History, methods
from dred.core.levels import IdIndex
from dred.curriculum.buffer import BufferSettings, ReplayBuffer
from dred.curriculum.draws import Draws
from dred.curriculum.priorities import Priority
from dred.curriculum.scores import find_score
from dred.curriculum.table import LevelTable
from dred.curriculum.teachers.adversarial import designer_rewards
from dred.curriculum.teachers.replay import Replay
from dred.domains.gridworld.tiles import fault
from dred.generators.basic import Editor
from dred.generators.designer import GridDesigner
from dred.support.components import build


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("value_l1", [2, 4]),
        ("positive_value_loss", [0.5, 4]),
        ("grounded_value_l1", [2, 0]),
        ("signed_advantage", [-1, 4]),
        ("one_step_td_error", [2, 4]),
        ("policy_entropy", [0.5, 0.9]),
        ("least_confidence", [0.5, 0.1]),
        ("min_margin", [0.5, 0.1]),
        ("max_mc", [0.3, -0.9]),
        ("learnability", [0.1875, 0]),
    ],
)
def test_scores_by_hand(name, expected):
    scorer = find_score(name)
    values = [1, -3, 4] if scorer.needs & {"advantage", "td_error"} else [0.4, 0.6, 0.9]
    signals = {need: np.array(values, float) for need in scorer.needs}
    played = Episodes(np.arange(2), np.zeros(2), np.array([2, 1]), np.zeros(2, bool), signals)
    history = History(np.array([True, False]), np.array([0.8, 0]), np.array([0.25, 0]))
    assert scorer(played, history) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("transform", "scores", "weights"),
    [
        ("rank", [1, 3, 2], [1 / 9, 1, 1 / 4]),
        ("rank", [2, 0, 2], [5 / 8, 1 / 9, 5 / 8]),
        ("power", [1, 3, -2], [1, 9, 0]),
        ("softmax", [1000, 1001, 1000], [1, np.e**2, 1]),
        ("epsilon_greedy", [1, 3, 3], [0.1, 0.45, 0.45]),
        *((name, [0, 0, 0], [1, 1, 1]) for name in ("rank", "power", "softmax", "epsilon_greedy")),
    ],
)
def test_transforms_by_hand(transform, scores, weights):
    priority = Priority("value_l1", transform=transform, temperature=0.5, epsilon=0.3)
    assert priority.probabilities(np.array(scores, float)) == pytest.approx(
        np.divide(weights, sum(weights))
    )


def dred_buffer(caves, capacity=1, **changes):
    """Two dataset levels with scores 1 and 2."""
    priorities = {
        "primary": Priority("value_l1", "dataset", weight=[1, 0]),
        "secondary": Priority("grounded_value_l1", "all", weight=[0, 1]),
    }
    settings = {"staleness": 0.3, "staleness_support": "dataset", "admit_above": 0.0} | changes
    settings = BufferSettings(
        use_dataset=True, capacity=capacity, priorities=priorities, **settings
    )
    buffer = ReplayBuffer(settings, caves[:2], LevelTable(IdIndex(caves.ids[:2])))
    buffer.record(buffer.score(episodes(caves.ids[:2], [1, 2])))
    return buffer


def offer(buffer, levels, scores, solved=True, progress=0.5):
    buffer.record(scored := buffer.score(episodes(levels.ids, scores, solved)))
    return buffer.admit(levels, scored, progress)


def test_replay_probabilities_by_hand(caves):
    buffer = dred_buffer(caves)
    offer(buffer, caves[2], [3])
    buffer.draws, buffer.last_drawn[:] = 10, [7, 9, 0]
    primary, secondary, stale = (
        np.array([1, 2, 0]) / 3,
        np.array([2, 3, 6]) / 11,
        np.array([3, 1, 0]) / 4,
    )
    expected = 0.7 * (0.75 * primary + 0.25 * secondary) + 0.3 * stale
    assert buffer.probabilities(buffer.mixture(0.25)) == pytest.approx(expected)


def test_draws_match_the_stated_distribution(caves, rng):
    buffer = dred_buffer(caves, 4, staleness=0.6, staleness_support="all")
    offer(buffer, caves[2:6], [3, 4, 5, 5])
    mixture = buffer.mixture(0.4)
    draw = Draws.of(buffer, mixture, rng)
    drawn, expected = np.zeros((2, 6)), np.zeros((2, 6))
    for _ in range(6000):
        chances, by_age = buffer.probabilities(mixture), np.argsort(buffer.last_drawn)
        hit = buffer.ids == draw(1).ids[0]
        drawn, expected = (
            drawn + np.stack([hit, hit[by_age]]),
            expected + np.stack([chances, chances[by_age]]),
        )
    assert (stats.chisquare(drawn, expected, axis=1).pvalue > 0.01).all()


def test_episodes_on_one_level_are_averaged_and_replace_the_old_score(caves):
    for smoothing, expected in ((0.0, 5), (0.25, 0.25 * 1 + 0.75 * 5)):
        buffer = dred_buffer(caves, smoothing=smoothing)
        buffer.record(buffer.score(episodes(caves.ids[[0, 9, 0]], [4, 100, 6])))
        assert buffer.scores[:, 0].tolist() == [expected, 2]


def test_a_level_proposed_twice_is_stored_once(caves):
    buffer = dred_buffer(caves, 5)
    assert offer(buffer, caves[[2, 2, 0]], [3, 5, 7]) == 1
    assert offer(buffer, caves[2], [9]) == 0
    assert np.array_equal(buffer.ids, caves.ids[:3])
    assert buffer.scores[:, 1].tolist() == [7, 2, 9]


def test_dred_admits_only_levels_solved_in_some_episode(caves):
    buffer = dred_buffer(caves, 5)
    assert offer(buffer, caves[[2, 2, 3, 3]], [9, 9, 1, 1], solved=[False, False, False, True]) == 1
    assert buffer.ids[2] == caves.ids[3]


@pytest.mark.parametrize("progress", [0.0, 1.0])
def test_a_full_buffer_gives_up_its_least_likely_level_to_one_as_good(caves, progress):
    buffer = dred_buffer(caves, 2)
    offer(buffer, caves[2:4], [5, 3])
    assert offer(buffer, caves[4], [2.5], progress=progress) == 0
    assert offer(buffer, caves[5:7], [3, 4], progress=progress) == 1
    assert np.array_equal(buffer.ids, caves.ids[[0, 1, 2, 6]])
    assert offer(buffer, caves[7], [4], progress=progress) == 1


def test_dataset_levels_are_never_evicted(caves, domain, rng):
    buffer = dred_buffer(caves, 6)
    for _ in range(30):
        offer(buffer, domain.random_levels(10, rng), 10 + rng.random(10), progress=rng.random())
        assert np.array_equal(buffer.levels(np.arange(2)).data, caves.data[:2])
        assert buffer.find(buffer.ids).tolist() == list(range(8))


def test_known_scores_pick_the_edit_parents(caves, domain, rng):
    teacher = Curriculum(domain, methods.PLR(parents=2), caves).teacher
    # Return minus value loss: 0.4 (the mean of 0.9 and -0.1), 0.2, -0.3 and 0.5.
    played = episodes(
        caves.ids[[0, 1, 2, 3, 0]], [0, 0.5, -0.4, 0, 0.1], returns=[0.9, 0.7, 0.1, 0.5, 0]
    )
    parents = teacher.choose_parents(played)
    assert np.array_equal(parents.ids, caves.ids[[2, 1]])
    children = Editor(domain, caves, 1).generate(5, rng, parents)
    assert (children.data != parents.data[[0, 1, 0, 1, 0]]).sum((1, 2)).max() <= 3
    assert children.info["depth"].tolist() == [1] * 5


def play(curriculum, cycles):
    """Stands in for a student that solves everything. Gives each lesson's trial, or None."""
    trials = []
    for _ in range(cycles):
        last = False
        while not last:
            trial, last = curriculum.ask(0.0)
            ids = (curriculum.draw(4) if trial is None else trial).ids
            curriculum.tell(episodes(ids, np.ones(len(ids))))
            trials.append(trial)
    return trials


def replay(use_dataset, capacity, **settings):
    priorities = {"only": Priority("value_l1")}
    buffer = BufferSettings(
        use_dataset=use_dataset, capacity=capacity, priorities=priorities, unseen_first=False
    )
    return Replay(buffer=buffer, proposals=2, **settings)


def test_dataset_methods_score_every_level_first(caves, domain):
    first, *rest = play(Curriculum(domain, replay(True, 0), caves), 2)
    assert (set(first.ids), rest) == (set(caves.ids), [None, None])


@pytest.mark.parametrize(("schedule", "chance"), [("fixed", 0.8), ("proportionate", 0.5)])
def test_replay_waits_for_half_a_buffer_then_follows_its_schedule(domain, schedule, chance):
    method = replay(False, 20, explorer="random", replay_chance=0.8, schedule=schedule)
    curriculum = Curriculum(domain, method)
    assert all(play(curriculum, 5))
    buffer = curriculum.teacher.buffer
    buffer.settings = replace(buffer.settings, admit_above=np.inf)  # holds it at half
    replays = [trial is None for trial in play(curriculum, 500)]
    assert np.mean(replays) == pytest.approx(chance, abs=0.06)


def test_sfl_keeps_the_levels_solved_half_the_time(domain):
    curriculum = Curriculum(domain, methods.SFL(candidates=4, keep=2))
    trial = curriculum.ask(0.0).trial
    solved = np.array([1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0], bool)
    curriculum.tell(episodes(trial.ids[::-1], np.zeros(16), solved[::-1]))
    assert np.array_equal(curriculum.teacher.kept.ids, trial.ids[[12, 4]])
    drawn = curriculum.draw(1000).ids
    assert np.isin(drawn, trial.ids[[12, 4]]).mean() == pytest.approx(0.5, abs=0.05)


def test_designer_rewards_by_hand():
    protagonist, antagonist = np.array([[0.2, 0.4], [0.9, 0.7]]), np.array([[0.8, 0.0], [0.5, 0.6]])
    assert designer_rewards(protagonist, antagonist) == pytest.approx([0.5, 0])
    assert designer_rewards(protagonist, None) == pytest.approx([-0.4, -0.9])


@pytest.mark.parametrize("apart", [False, True])
def test_the_designer_learns_where_the_ends_go_and_keeps_it(domain, rng, apart):
    small = domain.sized((7, 7))
    settings = config("method/minimax")["designer"] | {"objects": 0, "ends_apart": apart}
    settings["ppo"] |= config("method/paired")["designer"]["ppo"]
    trained, restored = (
        build(settings, "designer", {"domain": lambda: small, "rng": lambda: rng}) for _ in "ab"
    )

    def paths(designer):
        return small.metrics(designer.generate(128, rng))["shortest_path"]

    for _ in range(50):
        trained.learn(paths(trained) / 8, 0.0, rng)
    before = paths(restored).mean()
    restored.load_state_dict(trained.state_dict())
    assert before < 4 < 6 < paths(restored).mean()


def test_the_designer_learns_from_a_reward_that_is_rare_at_first(domain, rng):
    """Shutting the goal off takes several walls in the right places, which no count rewards."""
    small = domain.sized((7, 7))
    settings = config("method/minimax")["designer"] | {"objects": 5}
    settings["ppo"] |= {"lr": 0.005}
    designer = build(settings, "designer", {"domain": lambda: small, "rng": lambda: rng})
    assert isinstance(designer, GridDesigner)
    unsolvable = []
    for _ in range(60):
        levels = designer.generate(128, rng)
        unsolvable.append(~small.metrics(levels)["solvable"])
        designer.learn(unsolvable[-1] * 1.0, 0.0, rng)
    assert not any(map(fault, levels.data))
    assert unsolvable[0].mean() < 0.1 < 0.6 < unsolvable[-1].mean()
