"""A report's pictures of levels: where an agent did worst, and what it was taught on."""

import numpy as np
import pandas as pd

from dred.evaluation.evaluator import Evaluator
from dred.evaluation.filming import trace
from dred.nn.checkpoints import load_state
from dred.reports.results import Results

_WORST_LEVELS, _MOMENTS, _EACH = 6, 3, 2


def add_worst(results: Results, label: str, evaluator: Evaluator, episodes: pd.DataFrame) -> None:
    """Each suite's worst level, then each one's second worst, and so on."""
    agent, cells = evaluator.agent("model"), results.worst.setdefault(label, [])
    firsts = episodes[episodes["episode"] == 0]
    firsts = firsts.assign(position=firsts.groupby("dataset").cumcount())
    firsts = firsts.sort_values("return", kind="stable").drop_duplicates(["dataset", "level_id"])
    ranked = firsts.assign(rank=firsts.groupby("dataset").cumcount())
    for row in ranked.sort_values("rank", kind="stable").head(_WORST_LEVELS).to_dict("records"):
        level = evaluator.levels(row["dataset"])[row["position"]]
        played, name = (
            trace(agent, level, evaluator.settings),
            f"{row['dataset']} {row['position']}",
        )
        caption = (
            f"{name}, {row['structure']}: {played.outcome} at step {len(played.actions)}, return "
            f"{played.rewards.mean(1).sum():.2f}"
        )
        cells.append((agent.domain.render(level.data[0], played.states), caption))
        if played.transcript:
            results.transcripts.setdefault(label, {})[name] = played.transcript


def add_taught(results: Results, label: str, evaluator: Evaluator) -> None:
    """Draws from the teacher's distribution at the first, a middle and the last checkpoint."""
    states = (load_state(evaluator.run.checkpoint(name)) for name in evaluator.run.checkpoints())
    taught = {state["counters"]["updates"]: state["curriculum"] for state in states}
    updates = [update for update, held in taught.items() if len(held["levels"])]
    cells, rng = results.taught.setdefault(label, []), np.random.default_rng(0)
    for place in np.unique(np.linspace(0, len(updates) - 1, min(_MOMENTS, len(updates))).round()):
        update = updates[int(place)]
        chances = taught[update]["probabilities"]
        for level in rng.choice(taught[update]["levels"], _EACH, p=chances / chances.sum()):
            cells.append((evaluator.domain.render(level), f"drawn at update {update}"))
