"""Curricula under a simulated learner, which gains most where it sometimes succeeds."""

import numpy as np
import pandas as pd
from helpers import ROOT
from scipy.special import expit

import dred

COLUMN = "<b id=injected>$x^$ & _y"
PROMPT = '</pre><script>window.ran = 1</script><img src=x onerror="window.ran = 1"> $\\frac{ $'
RULES = "Work it out step by step, and then give the answer on a line of its own. " * 6


def _parameters(rng, n):
    columns = {
        "gap": rng.uniform(3, 8, n),
        "mass": np.exp(rng.normal(0, 0.5, n)).clip(0.1, 10),
        COLUMN: rng.uniform(0, 1, n),
        "terrain": rng.choice(["ice", "mud", "=$a^$"], n),
        "wind": rng.random(n) < 0.5,
    }
    return pd.DataFrame(columns)


def _prompts(rng, n):
    terms = rng.integers(2, 10, n)
    sums = [" + ".join(map(str, rng.integers(10, 999, count))) for count in terms]
    return pd.DataFrame(
        {
            "prompt": [
                f"{RULES} What is {text}? {PROMPT} {text.replace(' ', '') * 2}" for text in sums
            ],
            "terms": terms,
            COLUMN: rng.choice(["sums", "<i>more</i> sums"], n),
        }
    )


def _start(kind, method, seed):
    """A curriculum, its levels' difficulty from 0 to 1, and held-out rows with theirs."""
    rng = np.random.default_rng(0)
    if kind == "parameters":
        kinds = {"gap": (0.5, 8), "mass": dred.Log(0.1, 10), COLUMN: (0, 1), "wind": bool}
        space = dred.Parameters(kinds | {"terrain": dred.Choice("ice", "mud", "=$a^$")})
        curriculum = dred.Curriculum(space, method, _parameters(rng, 200), seed=seed)

        def hardness(rows):
            return np.asarray(rows["gap"] / 10 + 0.2 * (rows["terrain"] == "ice"))

        held_out = _parameters(rng, 100)
    elif kind == "prompts":
        curriculum = dred.Curriculum(levels=_prompts(rng, 500), method=method, seed=seed)

        def hardness(rows):
            return np.asarray(rows["terms"] / 9)

        held_out = _prompts(rng, 100)
    else:
        domain, method = dred.CaveEscape(), method.replace("frontier", "plr")  # it needs no VAE
        caves, score = ROOT / "examples/data/caves.txt", "learnability" if method == "plr" else None
        curriculum = dred.Curriculum(domain, method, caves, score=score, seed=seed)

        def lengths(levels):
            return np.nan_to_num(domain.metrics(levels)["shortest_path"] / 12)

        return curriculum, lengths, pd.DataFrame(index=range(100)), rng.uniform(0, 1, 100)
    return curriculum, lambda b: hardness(pd.DataFrame(b.items)), held_out, hardness(held_out)


def train(kind, method, seed=0, rounds=12):
    """The curriculum, and evaluation rows at four numbers of steps."""
    curriculum, hardness, held_out, held_hardness = _start(kind, method, seed)
    rng, skill, scores = np.random.default_rng(seed), 0.1, []
    for done in range(1, rounds + 1):
        batch = curriculum.sample(32)
        chances = expit(12 * (skill - hardness(batch)))
        if kind == "prompts":
            curriculum.report(batch.ids, returns=1.0 * (rng.random((32, 4)) < chances[:, None]))
        else:
            solved = rng.random(32) < chances
            curriculum.report(batch.ids, solved - 0.1, solved, lengths=np.full(32, 50))
        skill += 5 * np.mean(chances * (1 - chances)) / rounds
        if done % (rounds // 4) == 0:
            solved = rng.random(100) < expit(12 * (skill - held_hardness))
            scores.append(held_out.assign(solved=solved, steps=1600 * done))
    return curriculum, pd.concat(scores)
