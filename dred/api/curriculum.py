"""`dred.Curriculum`: the curriculum, with configs and files."""

from collections.abc import Sequence
from difflib import get_close_matches
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dred.core.spaces import Modelled, World, space_of
from dred.curriculum import curriculum
from dred.curriculum.methods import BY_NAME, GENERATORS
from dred.curriculum.scores import Score
from dred.spaces.features import Chosen
from dred.support.components import flatten
from dred.support.errors import DredError
from dred.support.failures import calling

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_OTHER_WORDS = {"space": "domain", "tasks": "levels", "dataset": "levels", "teacher": "method"}


class Curriculum(curriculum.Curriculum):
    __doc__ = f"""{curriculum.Curriculum.__doc__}
    Hydra is loaded only for `overrides` and other `settings` of `conf/curriculum.yaml`, for a
    `config_dir`, and for what YAML defines: a plug-in's method, a dataset's name or a grid's VAE.
    """

    @calling()
    def __init__(
        self,
        domain: Any = None,
        method: Any = None,
        levels: Any = None,
        steps: int | None = None,
        score: str | Score | None = None,
        seed: int = 0,
        overrides: Sequence[str] = (),
        *,
        features: Chosen = None,
        solved_at: float | None = None,
        round_size: int | None = None,
        gamma: float | None = None,
        gae_lambda: float | None = None,
        **settings: Any,
    ):
        _check_names(settings)
        given = {"round_size": round_size, "gamma": gamma, "gae_lambda": gae_lambda}
        own: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        if isinstance(domain, str) and Path(domain).suffix and Path(domain).is_file():
            raise DredError(f"{domain} is a file, not a domain: give it as levels=")
        method = curriculum.default_method(domain) if method is None else method
        is_named = isinstance(levels, str) and not Path(levels).expanduser().exists()
        is_named = is_named and isinstance(domain, World | str)
        if overrides or settings or is_named or isinstance(domain, str) or _in_yaml(method, domain):
            from dred.config.curricula import compose_method
            from dred.config.workspace import Workspace

            if overrides and not isinstance(method, str):
                raise DredError("overrides are for a method's name: give an object its arguments")
            name = method if isinstance(method, str) else "uniform"
            composed = compose_method(domain, name, seed, overrides, settings)
            config, loader = composed.job.config, composed.job.loader
            method, seed = composed if isinstance(method, str) else method, config["seed"]
            own = {key: config[key] for key in ("gamma", "gae_lambda")} | own
            own.setdefault("round_size", config["curriculum"]["round_size"])
            if is_named or isinstance(domain, str):
                catalog = Workspace(
                    config, loader, None if isinstance(domain, str) else domain
                ).catalog
                domain, levels = catalog.domain, catalog.find(levels) if is_named else levels
        own |= {"features": features, "solved_at": solved_at}
        super().__init__(domain, method, levels, steps, score, seed, **own)
        self._seed = int(seed)

    def plot(self) -> "Figure":
        """What it trains on, over time and beside the data. Pyplot does not hold the figure."""
        from dred.reports.overview import overview
        from dred.reports.watching import Watched

        return overview(Watched(self._data, self.record), self.method)

    @calling()
    def save_run(
        self, folder: str | PathLike[str], scores: Any = None, label: str | None = None
    ) -> None:
        """Write the history and `scores` to a folder of this run's own, for `dred.report`.

        It writes `history.csv`, `scores.csv` and `dred_run.json`, replaces them only for the same
        method and seed, and touches no other file. A report draws the solved rate against any
        column of `scores` that is named as a feature is, and refuses files that were edited.

        Args:
            scores: what `dred.evaluate` returns, or any table with a column `solved` or `return`.
                A column `dataset` parts its rows, and `steps` of training make learning curves.
            label: in place of the method's name. Runs with one label are seeds of one experiment.
        """
        from dred.reports.saved import save_run
        from dred.reports.watching import Watched

        known, watched = self._identity(), Watched(self._data, self.record)
        space = str(known.get("env") or known.get("space") or known.get("domain"))
        method = self.method if label is None else label
        save_run(Path(folder).expanduser(), watched, scores, method, self._seed, space)

    def save(self, path: str | PathLike[str]) -> None:
        """Write `state_dict()` to a file that loads without running code."""
        from dred.nn.checkpoints import save_state

        save_state(Path(path).expanduser(), self.state_dict())

    def load(self, path: str | PathLike[str]) -> None:
        from dred.nn.checkpoints import load_state

        self.load_state_dict(load_state(Path(path).expanduser()))


def _check_names(settings: dict[str, Any]) -> None:
    """Refuse what is meant for an argument, before it is taken for a setting of the config."""
    arguments = signature(Curriculum.__init__).parameters
    for key in settings:
        close = get_close_matches(key, arguments, 1, cutoff=0.8)
        if meant := _OTHER_WORDS.get(key) or "".join(close):
            raise DredError(f"unknown argument {key}: did you mean {meant}?")


def _in_yaml(method: Any, domain: Any) -> bool:
    """Whether it is a plug-in's method, or needs the VAE that a domain's config names."""
    if not isinstance(method, str) or method in ("paired", "minimax"):
        return False
    if method not in BY_NAME:
        return True
    has_vae = GENERATORS["vae"] in flatten(BY_NAME[method]().config()).values()
    return has_vae and isinstance(domain, World) and not isinstance(space_of(domain), Modelled)
