"""The tile games' tables in docs/results/tiles.md."""

import pandas as pd

from experiments.rows import RESULTS, difference, table

_GAMES = ["boxoban", "ledges", "warren", "forge", "crypt", "isles", "vault"]
_RIVALS = {
    "scattered": "scattered pieces",
    "untrained": "untrained",
    "no_paths": "no path features",
}
_METHODS = {
    "uniform": "uniform",
    "turned": "uniform, turned and mirrored",
    "dr": "dr: random solvable levels",
    "vae_dred": "vae_dred",
    "frontier": "frontier",
}


def _by_seed(values: pd.Series) -> str:
    each = ", ".join(f"{value:.2f}" for value in values)
    return f"{values.mean():.3f}" + f" ({each})" * (len(values) > 1) if len(values) else ""


def samples() -> str:
    rows, found = pd.read_csv(RESULTS / "tiles.csv"), []
    for game in _GAMES:
        own = rows[rows["game"] == game]
        of = {source: own[own["source"] == source] for source in ("model", *_RIVALS)}
        model = of["model"]
        found.append(
            {"game": game, "new and keep the rules": _by_seed(model["new_and_keeps_rules"])}
            | {name: _by_seed(of[s]["new_and_keeps_rules"]) for s, name in _RIVALS.items()}
            | {"AUC": f"{model['classifier_auc'].mean():.2f}"}
            | {"AUC of scattered": f"{of['scattered']['classifier_auc'].mean():.2f}"}
            | {"core seconds": round(model["core_seconds"].mean())}
        )
    return table(found)


def sokoban() -> str:
    rows = pd.read_csv(RESULTS / "sokoban.csv").query("suite == 'test'")
    runs = {method: rows[rows["method"] == method] for method in _METHODS}

    def lead(method: str, rival: str) -> str:
        return "" if method == rival else difference(runs[method]["solved"], runs[rival]["solved"])

    return table(
        {"method": name, "unseen solved": _by_seed(runs[method]["solved"])}
        | {"over uniform": lead(method, "uniform"), "over dr": lead(method, "dr")}
        | {"the 64 solved": f"{runs[method]['train'].mean():.2f}"}
        | {"core seconds": round(runs[method]["core_seconds"].median())}
        for method, name in _METHODS.items()
    )
