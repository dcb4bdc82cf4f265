"""The stored curricula, and the trainer that drove them. It needs this folder as the current one."""

import json
import zlib

import games
import numpy as np
import pandas as pd

import dred

BATCH, IN_FLIGHT, GROUP = 5, 7, 4
SMALL = ["curriculum.capacity=16", "curriculum.round_size=8", "curriculum.propose_every=2"]
SMALL += ["curriculum.sfl_candidates=6", "curriculum.sfl_keep=3", "curriculum.sfl_every=4"]
WORDS = [f"Add {n} and {n * n % 17}{'!' * (n % 5)}" for n in range(30)]
MORE_WORDS = [f"Take {n} from 40" for n in range(6)]
MORE_TRACKS = {"length": [1.5, 2.5], "laps": [1, 2], "surface": ["ice", "mud"], "windy": [True] * 2}

# A name is a method, a space, and any way in which it is set up or driven that is not the usual.
NAMES = """
    frontier-list uniform-list plr-list frontier-list-groups frontier-list-added plr-list-added
    frontier-list-young frontier-list-json frontier-tasks ladder-tasks plr-tasks-groups
    frontier-tasks-dense frontier-bounds adr-bounds alp_gmm-bounds dr-bounds sfl-bounds
    robust_plr-bounds accel-bounds accel_sfl-bounds frontier-table frontier-table-added
    vae_dred-table el_dred-table accel_d-table ladder-table frontier-seeds plr-seeds frontier-tiles
    vae_dred-tiles accel-tiles frontier-gym vae_dred-gym vae_dred-gym-small vae_dred-gym-json
    vae_steered-gym mna-gym-small frontier-pendulum-dense plr-pendulum-dense frontier-cave
    vae_steered-cave accel-cave-small
""".split()
SETTINGS = {
    "frontier": {"candidates": 16},
    "adr": {"episodes": 2},
    "alp_gmm": {"fit_every": 60, "most_gaussians": 3},
    "sfl": {"candidates": 6, "keep": 3, "refresh_every": 4},
}


def _space(kind):
    """The first argument, and the levels."""
    match kind:
        case "list":
            return None, list(WORDS)
        case "tasks":
            return None, "tasks.csv"
        case "bounds":
            kinds = {"laps": range(1, 4), "surface": dred.Choice(["ice", "mud"]), "windy": bool}
            return dred.Parameters({"length": (1.0, 5.0), "grip": dred.Log(0.1, 10), **kinds}), None
        case "table":
            return dred.Parameters(), "tracks.csv"
        case "seeds":
            return dred.GymDomain("CartPole-v1"), range(100, 120)
        case "tiles":
            return dred.Tiles(valid=games.playable, symmetries=True), "walks.txt"
        case "gym":
            return dred.GymDomain("games:StoredTrack-v0", solved_at=1), "tracks.csv"
        case "pendulum":
            return dred.GymDomain("Pendulum-v1"), "pendulums.csv"
        case "cave":
            return dred.CaveEscape(), "datasets/tiny"


def curriculum(name):
    method, kind, *ways = name.split("-")
    (domain, levels), overrides = _space(kind), SMALL * ("small" in ways)
    if method in ("adr", "alp_gmm"):
        domain = dred.Parameters({"length": (1.0, 5.0), "grip": dred.Log(0.1, 10)})
    if kind == "cave" and method != "accel":
        overrides += ["vae.model.channels=4", "vae.training.epochs=30"]
    elif method == "ladder":
        by = "length" if kind == "table" else "difficulty"
        method = dred.methods.Ladder(by=by, rungs=4, episodes=16)
    elif method in SETTINGS:
        kinds = {"frontier": "Frontier", "adr": "ADR", "alp_gmm": "ALPGMM", "sfl": "SFL"}
        method = getattr(dred.methods, kinds[method])(**SETTINGS[method])
    return dred.Curriculum(domain, method, levels, steps=2500, seed=3, overrides=overrides)


def add(curriculum, name):
    curriculum.add(list(MORE_WORDS) if "-list" in name else pd.DataFrame(MORE_TRACKS))


def contents(levels):
    """Each level as text: its item, or for dred's own worlds its cells."""
    if levels.space is None:
        return [json.dumps(cells) for cells in levels.data.tolist()]
    return [json.dumps(item, sort_keys=True, default=lambda v: v.item()) for item in levels.items]


def report(curriculum, name, done, rng):
    """`done` has an id and a chance of success for each episode."""
    ids, chances = [level for level, _ in done], np.array([chance for _, chance in done])
    if "groups" in name:
        returns = rng.random((len(ids), GROUP)) < chances[:, None]
        curriculum.report(ids, returns=returns.astype(float), lengths=np.full(returns.shape, 2))
        return
    solved = rng.random(len(ids)) < chances
    last = -50 * chances - rng.random(len(ids)) if "dense" in name else solved
    rewards = [np.append(np.zeros(rng.integers(1, 6)), reward) for reward in last]
    values = [rng.random(len(steps)) for steps in rewards]
    curriculum.report(ids, solved=None if "dense" in name else solved, rewards=rewards, values=values)


def drive(curriculum, name, turns, pending=()):
    """Each turn samples a batch, and reports all but `IN_FLIGHT` episodes, out of order.

    Gives what is unreported at the end, and whether each level sampled was one to learn on.
    """
    pending, learn = list(pending), []
    for turn in turns:
        rng, batch = np.random.default_rng(turn), curriculum.sample(BATCH)
        chances = [0.1 + zlib.crc32(text.encode()) % 9 / 10 for text in contents(batch)]
        pending += zip(batch.ids.tolist(), chances)
        learn += batch.info["learn"].tolist()
        if done := [pending.pop(rng.integers(len(pending))) for _ in pending[IN_FLIGHT:]]:
            report(curriculum, name, done, rng)
    return pending, learn


def learned(curriculum):
    """What its public calls tell, as JSON's kinds of values."""
    levels, chances = curriculum.distribution()
    frames = {"table": curriculum.table(), "history": curriculum.history}
    return {
        "steps": curriculum.steps,
        "levels": contents(levels),
        "ids": levels.ids.tolist(),
        "chances": chances.tolist(),
        "positions": frames["table"].index.tolist(),
        **{key: frame.to_dict("list") for key, frame in frames.items()},
    }
