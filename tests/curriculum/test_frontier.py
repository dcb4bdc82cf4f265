"""The frontier teacher, against students whose chance of success is known."""

import numpy as np
import pandas as pd
import pytest

import dred
from dred import Curriculum, Episodes
from dred.curriculum import window
from dred.curriculum.outcomes import RECENT_COLUMNS, Recent, Scale, summarise
from dred.curriculum.predicting import fit_forest
from dred.curriculum.teachers import frontier

LINE = dred.Parameters({"height": (0, 1), "noise": (0, 1), "ground": dred.Choice("ice", "mud")})


def chance(difficulty, skill=0.2):
    return 1 / (1 + np.exp((np.asarray(difficulty) - skill) / 0.02))


def train(curriculum, outcome, episodes, batch=32, **told):
    for _ in range(episodes // batch):
        levels = curriculum.sample(batch)
        curriculum.report(levels.ids, returns=outcome(levels), **told)
    return curriculum.distribution()


def test_groups_by_hand():
    returns, firsts = np.array([1.0, 0, 1, 5, 0.1, 0.1, 0.1]), np.array([1, 0, 0, 1, 1, 0, 0], bool)
    played = Episodes(
        np.array([7, 7, 7, 8, 7, 7, 7]), returns, np.ones(7), returns >= 1, firsts=firsts
    )
    ids, outcomes = summarise(played)
    assert ids.tolist() == [7, 8, 7]
    expected = [
        [2 / 3, 1 / 3, 2 / 3, 1 / 3, 2 / 9, 1],
        [1, 0, 5, 0, 0, 0],
        [0, 0, 0.1, 0, 0, 1],
    ]
    assert outcomes == pytest.approx(np.array(expected), abs=1e-12)


def test_a_history_fades_with_visits_and_with_time():
    unseen, win = (
        Recent(np.arange(2), np.zeros((2, RECENT_COLUMNS))),
        np.array([[1.0, 0, 1, 0, 0, 0]]),
    )
    first = Recent(unseen.ids[:1], unseen.values[:1]).after(np.array([0]), win, 0.85, 0, 10)
    second = first.after(np.array([0]), 0 * win, 0.85, now=10, half_life=10)
    kept = 0.85 / 2
    means, visits = unseen.updated_by(second).means(now=20, half_life=10)
    rate = kept / (kept + 1)
    assert means[:, [0, 4]] == pytest.approx(np.array([[rate, rate * (1 - rate)], [0, 0]]))
    assert visits[:, 0] == pytest.approx([(kept + 1) / 2, 0])


def test_a_scale_keeps_its_ends_but_a_rare_win_only_while_it_is_remembered():
    def after(scale, returns):
        outcomes = np.zeros((len(returns), 6))
        outcomes[:, 2] = returns
        return scale.after(outcomes, False, [0, 1, 1000])

    won = after(Scale(), [*[0] * 50, *[10] * 49, 1000])
    assert (won.ends, won.span) == ((0, 10), 1000)
    later = after(won, [4, 5] * 50)
    assert (later.ends, later.span) == ((0, 10), 10)


def test_a_levels_own_results_correct_the_guess_by_hand():
    guess, visits = np.array([[0.5, 0.04]]), np.array([2.0])
    varied = np.array([[1, 0.16, 0, 0, 0]])
    groups = Scale(of_success=True, is_binary=True, grouped=True)
    for trust, expected in ((0, [5 / 6, 1 / 3]), (1, [0.75, 0.2])):
        found = frontier._corrected(groups, guess, trust, varied, visits)
        assert found[:, 0] == pytest.approx(expected, abs=1e-5)
    singles = groups._replace(grouped=False)  # one success leaves the deviation as guessed
    found = frontier._corrected(singles, np.array([[0.5, 0.5]]), 0, varied, visits / 2)
    assert found[:, 0] == pytest.approx([0.75, 0.5])


def test_the_model_is_trusted_only_if_it_predicts(rng):
    known, wanted = rng.random((1000, 3), np.float32), rng.random((200, 3), np.float32)
    real = fit_forest(known, (known[:, :1] < 0.3) * 1.0, rng)
    assert real.trust == 1
    assert np.mean((real(wanted)[:, 0] > 0.5) == (wanted[:, 0] < 0.3)) > 0.95
    trusts = [fit_forest(known, rng.integers(2, size=(1000, 1)) * 1.0, rng).trust for _ in range(8)]
    assert np.mean(trusts) < 0.1


@pytest.mark.parametrize("count", [1000, 1_000_000])
def test_it_acts_within_a_few_hundred_episodes(count, rng):
    difficulty = rng.random(count)
    curriculum = Curriculum(levels=range(count), features=difficulty)
    train(curriculum, lambda b: rng.random(len(b)) < chance(difficulty[b.index]), 384)
    drawn = difficulty[curriculum.sample(2000).index]
    assert np.mean(np.abs(drawn - 0.2) < 0.1) > 0.6  # of which a fifth are


@pytest.mark.parametrize(("group", "aim"), [(1, 0.5), (8, 0.3)])
def test_single_episodes_need_more_wins_than_groups(group, aim, rng):
    p = rng.random(2000)
    curriculum = Curriculum(levels=p)
    _, chances = train(curriculum, lambda b: rng.random((len(b), group)) < p[b.index, None], 1600)
    assert chances @ p == pytest.approx(aim, abs=0.08)


def test_it_follows_a_student_that_learns(rng):
    difficulty = rng.random(5000)
    curriculum = Curriculum(levels=difficulty)
    for skill in np.linspace(0.1, 0.7, 13):
        train(curriculum, lambda b, s=skill: rng.random(len(b)) < chance(b.items, s), 1024, 128)
    assert np.median(curriculum.sample(1000).items) == pytest.approx(0.65, abs=0.1)


def test_groups_of_text_prompts_are_less_often_flat(rng):
    digits = rng.integers(1, 21, 4000)
    prompts = [f"Add {rng.integers(1, 10)}{'0' * (d - 1)} to {i % 7}" for i, d in enumerate(digits)]
    table = pd.DataFrame(
        {"id": rng.permutation(4000), "prompt": prompts, "answer": rng.random(4000)}
    )
    curriculum, p = Curriculum(levels=table), chance(digits / 20)
    _, chances = train(curriculum, lambda b: rng.random((len(b), 8)) < p[b.index, None], 320, 16)
    mixed = 1 - p**8 - (1 - p) ** 8
    assert chances @ mixed > 3 * mixed.mean()


@pytest.mark.parametrize("group", [1, 4])
def test_returns_with_no_threshold_count_by_their_spread(group, rng):
    place = rng.random(2000)
    deviation = np.where(np.abs(place - 0.5) < 0.1, 30, 1)
    curriculum = Curriculum(levels=place)
    _, chances = train(
        curriculum, lambda b: rng.normal(-500, deviation[b.index], (group, len(b))).T, 1600
    )
    assert chances[deviation > 1].sum() > 0.6


def test_without_features_it_goes_by_each_levels_history(rng):
    p = rng.choice([0, 0.5, 1], 200, p=[0.45, 0.1, 0.45])
    curriculum = Curriculum(levels=["the same"] * 200)
    _, chances = train(curriculum, lambda b: rng.random(len(b)) < p[b.index], 3200)
    assert curriculum.stats["model_trust"] == 0
    assert chances[p == 0.5].sum() > 2.5 * np.mean(p == 0.5)


@pytest.mark.parametrize("p", [0, 0.5, 1])
def test_where_all_levels_are_alike_it_is_near_uniform(p, rng):
    curriculum = Curriculum(levels=rng.random((20_000, 3)))
    _, chances = train(curriculum, lambda b: rng.random(len(b)) < p, 1600)
    assert 1 / (chances @ chances) > 0.6 * 20_000


def test_a_small_table_keeps_its_unsolved_levels_in_play(rng):
    curriculum = Curriculum(levels=np.linspace(0, 1, 100))
    _, chances = train(curriculum, lambda b: rng.random(len(b)) < chance(b.items, 0.8), 1600)
    assert chances[-10:].sum() > 0.1 > chances[:10].sum()


def test_it_leaves_data_that_are_too_hard_and_returns_to_them(rng):
    table = pd.DataFrame(
        {"height": rng.uniform(0.8, 0.9, 60), "noise": rng.random(60), "ground": "ice"}
    )
    curriculum, shares = Curriculum(LINE, levels=table), {}
    for skill in (0.15, 0.3, 0.45, 0.6, 0.75, 1, 1.0, 1.1):
        train(curriculum, lambda b, s=skill: rng.random(len(b)) < chance(b.data[:, 0], s), 1536, 64)
        drawn = curriculum.sample(1000)
        shares[skill] = pd.Series(drawn.info["origin"]).value_counts(normalize=True)
        assert (drawn.index[drawn.info["origin"] == "dataset"] >= 0).all()
        if skill == 0.3:
            assert np.median(drawn.data[:, 0]) == pytest.approx(skill, abs=0.1)
    assert shares[0.3]["random"] > 0.7
    assert set(shares[1.1].index) == {"dataset", "vae"}
    assert shares[1.1]["vae"] > 0.8


@pytest.mark.parametrize("offset", [0, -100])
def test_it_leaves_data_whose_dense_returns_are_the_worst(offset, rng):
    table = pd.DataFrame({"height": rng.uniform(0.8, 0.9, 60), "noise": 0.5, "ground": "ice"})
    curriculum = Curriculum(LINE, levels=table)

    def returns(levels):
        passed = rng.random(len(levels)) < chance(levels.data[:, 0], 0.4)
        return offset + 50 * passed + rng.normal(size=len(levels))

    levels, chances = train(curriculum, returns, 4480, 64)
    assert chances[np.abs(levels.data[:, 0] - 0.4) < 0.1].sum() > 0.6


def test_noise_that_grows_with_the_return_does_not_draw_it_to_the_easiest(rng):
    ease = rng.random(2000)
    curriculum = Curriculum(levels=ease)
    _, chances = train(curriculum, lambda b: ease[b.index] * rng.normal(1, 0.2, len(b)), 3200)
    assert chances[ease > 0.8].sum() < 0.2 < chances[np.abs(ease - 0.5) < 0.1].sum()


@pytest.mark.parametrize("freaks", [[-1e9], [-1e9] * 5, [1e9] * 2], ids=str)
def test_freak_returns_at_the_start_do_not_spoil_the_scale(freaks, rng):
    table = pd.DataFrame({"height": rng.uniform(0.8, 0.9, 60), "noise": 0.5, "ground": "ice"})
    curriculum = Curriculum(LINE, levels=table)
    curriculum.report(curriculum.sample(len(freaks)).ids, returns=freaks)
    heights = []

    def returns(batch):
        heights.append(batch.data[:, 0])
        return 5 * (batch.data[:, 0] < 0.4) + rng.random(len(batch))

    train(curriculum, returns, 5120, 64)
    # The data's mastery is 0.5 / 6, which leaves 0.95 * 0.9 * (1 - 0.5 / 6)² = 0.72 for stones.
    assert np.mean(np.concatenate(heights[-16:]) < 0.6) > 0.6


def test_rare_wins_among_small_costs_are_no_freaks(rng):
    place = rng.random(2000)
    curriculum = Curriculum(levels=place)

    def returns(levels):
        x = place[levels.index]
        return 100 * (rng.random(len(x)) < 0.2 * (x < 0.05)) - x * rng.random(len(x))

    _, chances = train(curriculum, returns, 3200)
    assert chances[place < 0.05].sum() > 0.6


@pytest.mark.parametrize("domain", [LINE, dred.GymDomain("CartPole-v1"), dred.FrozenLake()])
def test_it_is_the_default(domain):
    assert Curriculum(domain).method == "frontier"


def test_a_state_of_another_method_says_which_opens_it():
    table = pd.DataFrame({"height": [0.1, 0.5, 0.9], "noise": [0.3, 0.1, 0.2], "ground": "ice"})
    state = Curriculum(LINE, "vae_dred", table, steps=100).state_dict()
    with pytest.raises(dred.DredError, match='method="vae_dred" to open it'):
        Curriculum(LINE, levels=table).load_state_dict(state)


def test_the_run_ends_on_the_data(rng):
    table = pd.DataFrame({"height": rng.uniform(0.8, 0.9, 60), "noise": 0.5, "ground": "mud"})
    curriculum = Curriculum(LINE, levels=table, steps=1000)
    train(curriculum, lambda b: b.data[:, 0] < 0.2, 1600, lengths=np.ones(32))
    assert curriculum.sample(500).data[:, 0].min() > 0.75


def test_no_success_is_predicted_where_nothing_says_what_it_is():
    curriculum = Curriculum(levels=range(9))
    train(curriculum, lambda b: np.full(len(b), 5.0), 64)
    assert curriculum.table()["predicted_success"].isna().all()


def test_failures_on_new_levels_count_though_they_come_much_later(monkeypatch):
    monkeypatch.setattr(frontier, "_LATEST", 64)
    curriculum, failing = Curriculum(LINE, dred.methods.Frontier(memory=256, candidates=32)), []
    for _ in range(32):
        ids = curriculum.sample(128).ids
        failing.append(ids[64:])
        ended = np.concatenate([ids[:64], *failing[-13:-12]])
        curriculum.report(ended, solved=np.arange(len(ended)) < 64)
    assert curriculum.stats["predicted_success"] == pytest.approx(0.5, abs=0.1)


def test_given_seeds_are_the_only_ones_played():
    curriculum = Curriculum(dred.GymDomain("CartPole-v1"), "frontier", [3, 4, 5])
    levels, chances = train(curriculum, lambda b: np.zeros(len(b)), 320)
    assert levels.data[chances > 0, 0].tolist() == [3, 4, 5]


def test_the_window_reaches_every_level_and_resumes_exactly(monkeypatch, rng):
    monkeypatch.setattr(window, "WINDOW", 300)
    difficulty = rng.random(2000)
    first, second = (Curriculum(levels=difficulty, seed=seed) for seed in (0, 1))
    seen = set()
    for _ in range(30):
        train(first, lambda b: np.array(b.items) < 0.2, 96)
        seen |= set(first.teacher.window.rows)
    assert len(seen) == 2000
    second.load_state_dict(first.state_dict())
    ends = [train(each, lambda b: np.array(b.items) < 0.3, 960)[1] for each in (first, second)]
    assert np.array_equal(*ends)


def test_a_ladder_climbs_and_falls():
    table = pd.DataFrame({"moves": np.repeat([4, 3, 2, 1], 5)})
    curriculum = Curriculum(levels=table, method=dred.methods.Ladder(by="moves", episodes=32))
    limits = []
    for solved in (1, 1, 0.5, 1, 1, 0, 0):
        train(curriculum, lambda b, s=solved: np.arange(32) < 32 * s, 32)
        limits.append(max(item["moves"] for item in curriculum.sample(200).items))
    assert limits == [2, 3, 3, 4, 4, 3, 2]


def test_adr_widens_each_side_as_far_as_the_student_succeeds():
    curriculum = Curriculum(LINE, dred.methods.ADR(start={"height": 0.3}))
    levels, _ = train(curriculum, lambda b: b.data[:, 0] < 0.62, 6400, 64)
    assert levels.data.min(0) == pytest.approx([0, 0, 0], abs=0.01)
    assert levels.data.max(0) == pytest.approx([0.62, 1, 1], abs=0.06)


@pytest.mark.parametrize(
    "start", [{"height": 5}, {"height": "tall"}, {"noise": np.nan}, {"ground": "sand"}]
)
def test_adr_refuses_a_start_that_is_no_level(start):
    with pytest.raises(dred.DredError, match=f"{next(iter(start))} cannot start at"):
        Curriculum(LINE, dred.methods.ADR(start=start))


@pytest.mark.parametrize("reward", ["dense", "two values", "groups", "two in groups", "threshold"])
@pytest.mark.parametrize("space", [None, dred.Parameters({"x": (0.0, 1.0)})])
def test_the_draws_do_not_depend_on_the_returns_unit_or_offset(space, reward):
    def drawn(unit, offset):
        rng, rows = np.random.default_rng(0), pd.DataFrame({"x": np.linspace(0, 1, 300)})
        solved_at = offset + unit * 0.5 if reward == "threshold" else None
        curriculum, ids = Curriculum(space, levels=rows, solved_at=solved_at), []
        for _ in range(16):
            ids += (batch := curriculum.sample(32)).ids.tolist()
            x = np.array([[item["x"]] for item in batch.items])
            returns = rng.normal(x, x * (1 - x), (32, 4 if "groups" in reward else 1))
            returns = returns > 0.5 if "two" in reward else returns
            curriculum.report(batch.ids, returns=offset + unit * returns)
        return ids

    assert drawn(1, 0) == drawn(1e-13, 0) == drawn(1, -1e6) == drawn(250, 3)


def test_the_draws_do_not_depend_on_the_features_unit(rng):
    difficulty = rng.random(2000)
    plain, tiny, far = (
        train(
            Curriculum(levels=range(2000), features=given), lambda b: difficulty[b.index] < 0.3, 640
        )[1]
        for given in (difficulty, difficulty * 1e-8, difficulty + 1e9)
    )
    near = np.abs(difficulty - 0.3) < 0.1
    assert plain[near].sum() > 2 * near.mean()
    assert [tiny[near].sum(), far[near].sum()] == pytest.approx([plain[near].sum()] * 2, abs=0.02)


def test_bridges_serve_where_random_levels_are_seldom_easy(rng):
    names = [f"joint_{n}" for n in range(24)]
    rows = np.concatenate([rng.uniform(0, 0.2, (5, 24)), rng.uniform(0.8, 1, (55, 24))])
    table = pd.DataFrame(rows, columns=names)
    curriculum = Curriculum(dred.Parameters(dict.fromkeys(names, (0.0, 1.0))), levels=table)

    def solved(levels):
        return rng.random(len(levels)) < chance(levels.data.mean(1), 0.25)

    levels, chances = train(curriculum, solved, 4480, 64)
    is_bridge = levels.info["origin"] == "bridge"
    assert chances[is_bridge].sum() > 0.2


@pytest.mark.parametrize("setting", [{"new_levels": False}, {"generator": None}])
def test_a_loaded_states_samples_go_if_there_is_no_generator_now(setting, rng):
    table = pd.DataFrame({"height": rng.random(60), "noise": 0.5, "ground": "ice"})
    first = Curriculum(LINE, levels=table)
    train(first, lambda b: np.ones(len(b)), 64)
    assert first.stats["dataset_share"] < 0.1
    second = Curriculum(LINE, dred.methods.Frontier(**setting), table)
    second.load_state_dict(first.state_dict())
    train(second, lambda b: np.ones(len(b)), 64)
    assert (second.sample(200).index >= 0).all()


def test_rounding_makes_no_chance_negative():
    assert window.with_uniform(np.array([0, 0.5, 0.5 + 3e-16]), 0, 1, 1).min() == 0


def test_random_levels_scout_for_better_dense_returns_until_half_time(rng):
    table = pd.DataFrame({"height": rng.uniform(0.8, 0.9, 60), "noise": 0.5, "ground": "ice"})
    curriculum, shares = Curriculum(LINE, levels=table, steps=2560), []
    for _ in range(2):  # the data have the best returns, so they look mastered
        levels, chances = train(
            curriculum, lambda b: b.data[:, 0].clip(0, 0.8), 704, lengths=np.ones(32)
        )
        shares.append(chances[levels.info["origin"] == "random"].sum())
    assert shares == pytest.approx([0.22, 0], abs=0.03)


def test_with_no_data_there_is_nothing_to_scout_for(rng):
    def returns(levels):
        return rng.normal(size=len(levels)) * np.where(levels.data[:, 0] < 0.2, 1, 0.01)

    levels, chances = train(Curriculum(LINE), returns, 512, 64)
    assert chances[levels.data[:, 0] < 0.25].sum() > 0.8


def test_data_that_are_all_solved_get_no_stones_whatever_their_returns(rng):
    table = pd.DataFrame({"height": rng.uniform(0.8, 0.9, 60), "noise": 0.5, "ground": "ice"})
    curriculum = Curriculum(LINE, levels=table, solved_at=0)
    levels, _ = train(curriculum, lambda b: rng.random(len(b)), 128)
    assert set(levels.info["origin"]) == {"dataset", "vae"}


def test_an_edit_that_changes_nothing_is_no_stepping_stone(rng):
    space = dred.Space(sample=lambda rng: int(rng.integers(100, 999)), mutate=lambda n, rng: n)
    curriculum = Curriculum(space, levels=list(range(50)))
    for _ in range(20):
        batch = curriculum.sample(32)
        curriculum.report(batch.ids, solved=[n < 3 and rng.random() < 0.5 for n in batch.items])
    drawn = np.mean(curriculum.sample(2000).index >= 0)
    assert curriculum.figures()["dataset_share"] == pytest.approx(drawn, abs=0.03)
