"""Bringing what earlier releases stored up to date: configs, checkpoints and curriculum states.

In a config, a key added inside a component needs no step here, if the constructor's default is
what runs did before it. Nor does a changed default, since a run keeps its stored values. A step is
for a key or a class that was renamed, or whose meaning changed.
"""

import hashlib
import re
from collections.abc import Callable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from dred.core.episodes import Episodes
from dred.core.levels import Levels
from dred.support.errors import DredError
from dred.support.files import check_version, read_text
from dred.support.types import Array, Config, State

CURRICULUM_VERSION = 3
_TARGET = "_target_"

_MOVED = {
    "teachers.adversarial.AdversarialTeacher": "curriculum.teachers.adversarial.AdversarialTeacher",
    "teachers.alp_gmm.ALPGMMTeacher": "curriculum.teachers.alp_gmm.ALPGMMTeacher",
    "teachers.buffer.ReplayBuffer": "curriculum.buffer.ReplayBuffer",
    "teachers.random.LearnabilityTeacher": "curriculum.teachers.sfl.LearnabilityTeacher",
    "teachers.random.RandomTeacher": "curriculum.teachers.random.RandomTeacher",
    "teachers.replay.ReplayTeacher": "curriculum.teachers.replay.ReplayTeacher",
    "teachers.sfl.LearnabilityTeacher": "curriculum.teachers.sfl.LearnabilityTeacher",
    "students.language.actor_critic.LanguageActorCritic": (
        "language.students.actor_critic.LanguageActorCritic"
    ),
    "students.language.base.PromptingStudent": "language.students.base.PromptingStudent",
    "students.language.grpo.GRPOStudent": "language.students.grpo.GRPOStudent",
}
"""The classes that stored configs name, and where they are now. Both are within `dred`."""


def retargeted(config: Any) -> Any:
    """`config` with today's name for each class that has moved."""
    if not isinstance(config, dict):
        return config
    found = {key: retargeted(value) for key, value in config.items()}
    for old, new in _MOVED.items():
        if found.get("_target_") == f"dred.{old}":
            found["_target_"] = f"dred.{new}"
    return found


_METHODS = {
    "replay.ReplayTeacher": "teachers.replay.Replay",
    "frontier.FrontierTeacher": "methods.Frontier",
    "handmade.LadderTeacher": "methods.Ladder",
    "handmade.ADRTeacher": "methods.ADR",
    "random.RandomTeacher": "methods.DR",
    "sfl.LearnabilityTeacher": "methods.SFL",
    "alp_gmm.ALPGMMTeacher": "methods.ALPGMM",
}


def _with_methods(config: Config) -> Config:
    """Version 4 names a method where 3 named its teacher, and invents no success."""
    config = deepcopy(config)
    teacher, domain = config.get("teacher", {}), config["domain"]
    if method := _METHODS.get(str(teacher.get(_TARGET)).removeprefix("dred.curriculum.teachers.")):
        teacher[_TARGET] = f"dred.curriculum.{method}"
        teacher.get("buffer", {}).pop(_TARGET, None)
        if method == "methods.Frontier":
            teacher.setdefault("generator", None)
            for key in ("in_play", "edits", "pull"):  # of rules that are gone
                teacher.pop(key, None)
    is_mixture = "TableMixture" in str(config.get("vae", {}).get("model"))
    for generator in filter(None, map(teacher.get, ("explorer", "generator")) if method else ()):
        if generator.get(_TARGET) == "dred.generators.interpolation.Interpolator":
            generator[_TARGET] = "dred.generators.basic.like_data"
        if is_mixture and generator.get("steered"):  # which had no effect, and is now refused
            generator["steered"] = False
    if domain[_TARGET] == "dred.domains.gym.domain.GymDomain" and domain.get("solved_at") is None:
        domain["positive_solves"] = True
    return config


# Versions 2 and 3 differ from those before in the homes of classes alone.
_STEPS: list[Callable[[Config], Config]] = [retargeted, retargeted, _with_methods]
CONFIG_VERSION = len(_STEPS) + 1


def migrate(config: Config, source: Path) -> Config:
    """Today's form of a config, without its `version`. One that has none is of version 1."""
    version = config.get("version", 1)
    check_version(source, version, CONFIG_VERSION)
    config = {key: value for key, value in config.items() if key != "version"}
    for step in _STEPS[max(version, 1) - 1 :]:
        config = step(config)
    return config


def domain_as_stored(domain: Config, stored: Config) -> Config:
    """A job's `domain`, as the run that `stored` its own would have read it from a table.

    The second release took only numbers from a table, with a switch as a number from 0 to 1.
    """
    now, then = domain.get("parameters"), stored.get("parameters")
    if not (isinstance(now, dict) and isinstance(then, dict) and then):
        return domain
    kept = {
        name: then[name] if (kind, then.get(name)) == ("bool", [0, 1]) else kind
        for name, kind in now.items()
        if name in then or not (kind == "bool" or "choice" in (kind or ()))
    }
    return domain | {"parameters": kept}


def upgraded_vae_metadata(about: Config, source: Path) -> Config:
    """The first files had no checksum of their own. A shipped one has it in a file beside it."""
    if about["format_version"] > 1:
        return about
    beside = source.with_suffix(".sha256")
    return {"faults": [], "sha256": read_text(beside).strip() if beside.is_file() else None} | about


def upgraded_vae_weights(weights: State, about: Config) -> State:
    """In format 1, a mixture may be filled up to `most_gaussians` with zeros."""
    is_mixture = about["recipe"]["model"]["_target_"] == "dred.generators.vae.mixture.TableMixture"
    if about["format_version"] > 1 or not is_mixture or "groups" in weights:
        return weights
    used = weights["weights"] > 0
    return weights | {name: weights[name][used] for name in ("weights", "means", "roots")}


def vae_bounds(about: Config, space: Any) -> Any:
    """Format 1 did not record what a VAE of vectors scales by: the bounds of all the rows."""
    return about.get("bounds") or (_with_test_rows(space) or space).bounds


def migrate_checkpoint(state: State) -> State:
    """Version 1 held the state of a teacher, where 2 holds its curriculum's."""
    if state["format_version"] >= 2:
        return state
    counters, teacher = state["counters"], state["teacher"]
    if {"designer", "designed"} <= teacher.keys():
        # The first release's designer had no network of its own for the start and the goal.
        teacher = teacher | {"designer": {"ends": []} | teacher["designer"]}
    curriculum: State = {
        "curriculum_format": 1,
        "identity": None,  # the run's config and hashes vouch for it
        "steps": counters["train_steps"] + counters["scoring_steps"],
        "teacher": teacher,
        "owed": np.zeros(0, np.int64),
        "lesson": None,
        "stats": {},
    }
    curriculum |= dict.fromkeys(("handed", "waited", "since", "largest", "turn"), 0)
    curriculum |= {key: [] for key in ("known", "learned", "tried")}
    return state | {"teacher": curriculum}


def migrate_curriculum(
    state: State, data: Any, teacher: Any, identity: Callable[[int], State]
) -> State:
    """Today's form of a curriculum's state. It keeps all that was learned.

    Args:
        data, teacher: those of the curriculum that is to load it.
        identity: of that curriculum's first so many levels, for what older states did not record.
    """
    if (version := state.get("curriculum_format", 1)) >= 3:
        return state
    if version == 1:
        state = state | _recognised(state["identity"], data, identity(data.count))
    known = identity(min(state["levels"][0], data.count))
    then = {key: known[key] for key in ("solved_at", "features")} | state["identity"]
    if then["method"] == "vae_steered" and then.get("space") and known["method"] == "vae_dred":
        then["method"] = "vae_dred"  # which it was, since a space's own model is not steered
    upgraded = {"identity": then, "probe": [], "has_critic": state.get("has_critic", True)}
    if then["method"] != known["method"]:  # so its teacher is of another kind, and it is refused
        return state | upgraded
    if then.get("space") == known.get("space") and then.get("parameters") != known.get(
        "parameters"
    ):
        raise DredError(
            "that state differs in parameters. An earlier release saved it, so it loads only into "
            "the bounds that it had: load and save it with those, and then widen them"
        )
    if then == known:
        state = _on_todays_rows(state, data)
    history = state.get("history") or _no_history(state["steps"])
    found = _Found([], {}, {})
    is_ours = type(teacher).__module__.startswith("dred.")
    upgrade = _TEACHERS.get(type(teacher).__name__) if is_ours else None
    own = upgrade(state["teacher"], found, data, teacher) if upgrade else state["teacher"]
    if state["lesson"] and state["lesson"][0]:
        found.levels.append(Levels(**state["lesson"][0]))
    has_results = not history["scores_only"]
    success = [False, history["graded"], has_results, history["episodes"] > 0 and not has_results]
    untold = [*state["learned"], *state["tried"]]
    upgraded |= {
        "teacher": own,
        "rounds": history | {"success": success},
        "table": _table(history["tally"], state["known"], state["owed"], found),
        "untold": untold,
        "is_diagnosed": state.get("diagnosed", False),
    }
    return state | upgraded


def _recognised(then: list[str] | None, data: Any, now: State) -> State:
    """Version 1 knew a curriculum by its method and a digest of its levels."""
    from dred.data.dataset import Digest

    trained = Digest()
    trained.add("train", data.levels)
    digests = [trained.value(), data.dataset and data.dataset.digest]  # or with the test rows
    if then is not None and then[1] not in digests:
        raise DredError("that is the state of a curriculum with other levels")
    identity = now if then is None else now | {"method": then[0]}
    return {"identity": identity, "levels": [data.count, data.fingerprint(data.count)]}


_READ_OTHERWISE = (
    "that is the state of a curriculum with other levels. If yours have not changed, the release "
    "that saved it read them otherwise: give the rows that it read, as a list or a DataFrame, or "
    "begin a new curriculum"
)
_HELD_OUT = re.compile(
    r"\s*(test(ing)?|val(id(ation)?)?|dev|eval(uation)?|h[oe]ld[ _-]?out)(?![a-z])", re.IGNORECASE
)
"""The only labels that held a task out."""


def _on_todays_rows(state: State, data: Any) -> State:
    """`state` with today's fingerprint, and without the rows that are now held out."""
    count, fingerprint = state["levels"]
    if count > data.count:
        raise DredError(_READ_OTHERWISE)
    find = _tasks_then if hasattr(data.domain, "hashed") else _levels_then
    trained = find(data, count, fingerprint)
    state = state | {"levels": [count, data.fingerprint(count)]}
    is_kept = np.isin(trained, data.levels.ids)
    return state if is_kept.all() else _without(state, trained[~is_kept], is_kept)


def _tasks_then(data: Any, count: int, fingerprint: str) -> Array:
    """The ids of those that were trained on."""
    tasks, positions = data.domain, np.arange(count)
    first = tasks.as_given([0])[0]

    def as_split(name: Any) -> Callable[[list[int]], list[Any]]:
        return lambda rows: [
            {"split" if key == name else key: cell for key, cell in task.items()}
            for task in tasks.as_given(rows)
        ]

    # A dataset was known by its items, once transformed and decoded. A column `split` that means
    # something else has had to be renamed since.
    names = first if isinstance(first, Mapping) and "split" not in first else ()
    texts = (name for name in names if isinstance(first[name], str | int))
    readings = [lambda rows: tasks.items(Levels.of(np.array(rows))), *map(as_split, texts)]
    if fingerprint != data.fingerprint(count) and not any(
        fingerprint == tasks.hashed(count, read) for read in readings
    ):
        raise DredError(_READ_OTHERWISE)
    held_out = np.setdiff1d(positions, data.positions).tolist()
    were_held_out = [
        row
        for row, task in zip(held_out, tasks.as_given(held_out), strict=True)
        if isinstance(task, Mapping)
        and any(str(k).strip().lower() == "split" and _HELD_OUT.match(str(task[k])) for k in task)
    ]
    return Levels.of(np.delete(positions, were_held_out)).ids


def _levels_then(data: Any, count: int, fingerprint: str) -> Array:
    """The same for other levels. Of a folder's files, fewer were held out by their names."""
    if fingerprint == data.fingerprint(count):
        return data.levels.ids[:0]
    given = getattr(data.space, "adopted", None) or data.levels
    files = given.column("file", "")[:count]
    words = {file: set(re.findall("[a-z]+", Path(file).stem.lower())) for file in set(files)}
    held_out = [file for file in words if words[file] & {"test", "val", "valid", "validation"}]
    ids = given.ids[:count][~np.isin(files, held_out)]
    if fingerprint != hashlib.sha256(ids.astype("<i8").tobytes()).hexdigest():
        raise DredError(_READ_OTHERWISE)
    return ids


def _without(state: State, gone: Array, is_kept: Array) -> State:
    """Without the levels with the ids `gone`. `is_kept` is over all that were trained on."""

    def others(batch: State) -> State:
        return vars(Episodes(**batch)[~np.isin(batch["level_ids"], gone)])

    own = dict(state["teacher"])
    if "buffer" in own:
        store, draws = own["buffer"]["store"], own["buffer"]["draws"]
        own["buffer"] = {"store": _rows(store, ~np.isin(store["ids"], gone)), "draws": draws}
        own["unscored"] = int(is_kept[len(is_kept) - own.get("unscored", 0) :].sum())
        own["draws"] = None
    elif "window" in own:  # the frontier's, which knows the data by their rows
        rows = np.append(np.cumsum(is_kept) - 1, -1)  # -1 is a generated level's place
        in_window, in_memory = is_kept[own["window"]], np.append(is_kept, True)[own["places"]]
        own["chances"] = np.delete(own["chances"], np.flatnonzero(~in_window))
        waits = ~np.isin(own["waiting_ids"], gone)
        own |= _rows({key: own[key] for key in ("waiting_ids", "waiting")}, waits)
        own |= _rows({key: own[key] for key in ("played", "places", "outcomes")}, in_memory)
        own |= {"window": rows[own["window"][in_window]], "places": rows[own["places"]]}
        own["history"] = _rows(own["history"], is_kept[: len(own["history"]["visits"])])
    lesson, owed = state["lesson"], state["owed"][~np.isin(state["owed"], gone)]
    if lesson and lesson[0]:
        lesson = [_rows(lesson[0], ~np.isin(lesson[0]["ids"], gone)), lesson[1]]
    untold = {key: list(map(others, state[key])) for key in ("learned", "tried")}
    return state | untold | {"teacher": own, "lesson": lesson, "owed": owed}


def _rows(columns: State, chosen: Array) -> State:
    return {k: _rows(c, chosen) if isinstance(c, dict) else c[chosen] for k, c in columns.items()}


def _no_history(steps: int) -> State:
    """For a state from before there was one."""
    totals = ("steps", "episodes", "sampled", "solved", "returns")
    sums = (*totals, "wasted", "telling", "generated", "learned")
    return {name: {} for name in ("features", "categories", "examples")} | {
        "size": 16,
        "steps": steps,
        "first_step": steps,
        "episodes": 0,
        "stride": 1,
        "extremes": [],
        "graded": False,
        "scores_only": True,
        "sums": {name: np.zeros(256) for name in sums},
        "in_play": np.zeros(256, np.int64),
        "latest": np.zeros(0, np.int64),
        "tally": {"ids": np.zeros(0, np.int64)},
    }


class _Found(NamedTuple):
    """What teachers kept for themselves, and the curriculum now keeps for them.

    Attributes:
        recent: `ids`, and the `values` of their recent visits.
        latest: the `ids`, `returns` and `solved` of the latest results.
    """

    levels: list[Levels]
    recent: dict[str, Array]
    latest: dict[str, Array]


def _table(tally: State, known: list[Array], owed: Array, found: _Found) -> State:
    levels = Levels.concatenate(list(filter(len, found.levels)) or [Levels.none()], fill=True)
    recent = {"ids": levels.ids[:0], "values": np.zeros((0, 10))} | found.recent
    ids = np.unique(np.concatenate([tally["ids"], *known, owed, levels.ids, recent["ids"]]))
    table: State = {"ids": ids, "levels": levels.state_dict(), "limit": 2 * len(ids)}
    for name in ("sampled", "visits", "solved", "returns", "first", "varied", "used"):
        table[name] = np.zeros(len(ids))
        table[name][ids.searchsorted(tally["ids"])] = tally.get(name, 0)
    table["trials"] = np.bincount(ids.searchsorted(owed), minlength=len(ids))
    table["drawn_under"], table["has_setting"] = np.zeros(len(ids)), np.zeros(len(ids), bool)
    table["latest"] = {"ids": ids[:0], "returns": np.zeros(0), "solved": np.zeros(0, bool)}
    table["latest"] |= found.latest
    table["recent"] = np.zeros((len(ids), 10))
    table["recent"][ids.searchsorted(recent["ids"])] = _centred(
        recent["values"], recent["values"][:, 5]
    )
    return table


def _centred(sums: Array, weights: Array | float) -> Array:
    """Column 4 held the returns' squares, and now their squared distances from their mean."""
    found = sums.copy()
    found[:, 4] = np.maximum(sums[:, 4] - sums[:, 2] ** 2 / weights, 0)
    return found


def _ladder(state: State, found: _Found, data: Any, teacher: Any) -> State:
    """Its counts were of all rungs together."""
    counts = {key: np.array([0.0, state[key]]) for key in ("played", "solved")}
    return state | counts | {"by": [teacher.method.by, teacher.sign]}


def _generators(state: State) -> State:
    """A model of tiles kept only its spare levels."""
    found = {key: state.get(key) for key in ("explorer", "generator")}
    for key, old in found.items():
        if isinstance(old, dict) and old.keys() == {"data", "ids", "info"}:
            found[key] = {"spare": old, "model": None}
    return state | found


def _replay(state: State, found: _Found, data: Any, teacher: Any) -> State:
    """`uniform` was a replay method too."""
    store = state["buffer"]["store"]
    ids, solved, played = store["ids"], store["solved"], store["played"]
    none, trend = np.zeros(len(ids)), store.get("return_means", np.zeros((len(ids), 2)))
    sums = [store.get("return_sum", solved), none, store.get("square_sum", solved)]
    columns = [np.maximum(solved, 1e-300 * store["ever_solved"]), none, *sums, played, none, trend]
    values = np.column_stack([*columns, store["best_return"]])
    found.recent.update(ids=ids[played > 0], values=values[played > 0])
    info = {name.removeprefix("info."): c for name, c in store.items() if name.startswith("info.")}
    for name, mask in store.get("missing", {}).items():
        info[name.removeprefix("info.")] = np.where(mask, np.nan, store[name])
    levels = Levels(store["data"], ids, info | {key: store[key] for key in ("origin", "depth")})
    found.levels.append(generated := levels[store["origin"] != "dataset"])
    buffer = {key: store[key] for key in ("ids", "scores", "last_drawn")}
    buffer |= {"is_scored": played > 0, "generated": generated.state_dict()}
    if "phase" not in state:  # the first release wrote its states between cycles
        unscored = 0 if state["dataset_scored"] else getattr(teacher, "unscored", 0)
        between = {"phase": "between", "offered": Levels.none().state_dict(), "draws": None}
        state = state | between | {"unscored": unscored, "barren": 0, "stats": {}}
    return _generators(state) | {"buffer": buffer | {"draws": state["buffer"]["draws"]}}


def _frontier(state: State, found: _Found, data: Any, teacher: Any) -> State:
    visits, last, sums = (state["history"][key] for key in ("visits", "last", "sums"))
    means = np.tile(sums[:, [2]] / np.maximum(visits, 1e-300)[:, None], 3)  # which it never read
    values = np.column_stack([sums, visits, last, means])
    rows = np.flatnonzero(visits[: len(data.levels)])
    found.recent.update(ids=data.levels.ids[rows], values=values[rows])
    found.levels.extend(Levels(**levels) for levels in state["made"])
    outcomes: State = {key: _centred(state[key], 1.0) for key in ("outcomes", "waiting")}
    returns = np.unique(np.concatenate([state["outcomes"], state["waiting"]])[:, 2]).tolist()
    outcomes["extremes"] = returns if len(returns) < 3 else [*returns[:2], returns[-1]]
    played, means = Levels(**state["played"]), state["outcomes"]
    found.levels.append(played[state["places"] < 0])
    found.latest.update(ids=played.ids, returns=means[:, 2], solved=means[:, 0] >= 0.5)
    fit = {"made": state["made"][-1], "scale": [], "window_ids": data.levels.ids[state["window"]]}
    fit |= {"count": len(visits), "samples": 0, "lots": np.zeros((0, 2))}
    return _generators(state) | fit | outcomes


def _random(state: State, found: _Found, data: Any, teacher: Any) -> State:
    return _generators(state)


def _learnability(state: State, found: _Found, data: Any, teacher: Any) -> State:
    kept = {"learnability": np.zeros(len(state["kept"]["ids"]))}
    return {"on_trial": None, "refreshed": False} | _generators(state) | kept


def _with_test_rows(space: Any) -> Any | None:
    """The space that teachers measured in, if a table's held-out rows made it wider than now."""
    is_narrowed = hasattr(space, "train_bounds") and "train_bounds" in space.settings()
    return space.changed(train_bounds={}) if is_narrowed else None


def _adr(state: State, found: _Found, data: Any, teacher: Any) -> State:
    box = state["box"].copy()
    if wide := _with_test_rows(data.space):
        ends = Levels.of(data.space.bounds)
        then, now = wide.to_unit(ends), data.space.to_unit(ends)
        for axis in np.flatnonzero(wide.ordered):
            box[:, axis] = np.interp(box[:, axis], then[:, axis], now[:, axis])
    return teacher.state_dict() | state | {"box": box}


def _alp_gmm(state: State, found: _Found, data: Any, teacher: Any) -> State:
    low, high = (_with_test_rows(data.space) or data.space).bounds
    span = np.where(high > low, high - low, 1)
    for ids, points in state["drawn"]:
        if len(ids):
            found.levels.append(Levels(low + points * span, ids))
    return state | {"low": low, "span": span}


_TEACHERS = {
    "ReplayTeacher": _replay,
    "UniformTeacher": _replay,
    "FrontierTeacher": _frontier,
    "RandomTeacher": _random,
    "LearnabilityTeacher": _learnability,
    "LadderTeacher": _ladder,
    "ADRTeacher": _adr,
    "ALPGMMTeacher": _alp_gmm,
}
