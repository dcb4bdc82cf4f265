"""The stored curricula, and the trainer that drove them. It needs this folder as the current one."""

import numpy as np

import dred

ON_A_TABLE = "uniform plr vae_dred el_dred accel accel_d robust_plr dr sfl alp_gmm".split()
NAMES = [*ON_A_TABLE, "seeds", "cave"]
BATCH, IN_FLIGHT = 5, 7
SMALL = ["curriculum.capacity=16", "curriculum.round_size=8", "curriculum.propose_every=2"]
SMALL += ["curriculum.sfl_candidates=6", "curriculum.sfl_keep=3", "curriculum.sfl_every=4"]


def curriculum(name):
    if name == "seeds":
        domain, method, levels, more = dred.GymDomain("CartPole-v1"), "plr", range(100, 120), []
    elif name == "cave":
        domain, method, levels = dred.CaveEscape(), "vae_dred", "datasets/tiny"
        more = ["vae.model.channels=4", "vae.training.epochs=30"]
    else:
        domain, method, levels = dred.GymDomain("Pendulum-v1", solved_at=0.5), name, "pendulums.csv"
        more = ["teacher.fit_every=60", "teacher.most_gaussians=3"] * (name == "alp_gmm")
    return dred.Curriculum(domain, method, levels, steps=2500, seed=3, overrides=SMALL + more)


def drive(curriculum, turns, pending=()):
    """Each turn samples a batch, and reports all but `IN_FLIGHT` episodes, out of order.

    `pending` holds an id and a chance of success for each unreported episode. Gives the ids, data
    and `learn` column of what was sampled, and what is pending at the end.
    """
    pending, batches = list(pending), []
    for turn in turns:
        rng, batch = np.random.default_rng(turn), curriculum.sample(BATCH)
        batches.append((batch.ids, batch.data, batch.info["learn"]))
        sums = batch.data.reshape(BATCH, -1).astype(float).sum(1).round(3)
        pending += zip(batch.ids.tolist(), (0.5 + 0.4 * np.sin(sums)).tolist())
        done = [pending.pop(rng.integers(len(pending))) for _ in pending[IN_FLIGHT:]]
        if done:
            solved = [rng.random() < chance for _, chance in done]
            rewards = [np.append(np.zeros(rng.integers(1, 6)), won) for won in solved]
            values = [rng.random(len(steps)) for steps in rewards]
            ids = [level for level, _ in done]
            curriculum.report(ids, solved=solved, rewards=rewards, values=values)
    return dict(zip(("ids", "data", "learn"), map(np.concatenate, zip(*batches)))), pending
