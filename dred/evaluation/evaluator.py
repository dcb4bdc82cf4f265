"""What `eval` and `report` share: a stored run, with its domain and the suites to test it on."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from dred.config.catalog import Catalog, path_of, split_spec
from dred.config.loader import Loader
from dred.config.workspace import thread_count
from dred.core.levels import Levels
from dred.data.dataset import SPLITS, Dataset, warn_of_overlap
from dred.data.runs import RunFolder, find_runs
from dred.evaluation.agents import Agent, load_agent, stored_domain
from dred.evaluation.information import agent_information
from dred.evaluation.measures import agent_cvar, gaps
from dred.evaluation.origins import stored_levels, trained_on, within
from dred.evaluation.scoring import Exam
from dred.nn.devices import Device, choose_device
from dred.support.components import checked, pick
from dred.support.errors import DredError
from dred.support.files import fingerprint
from dred.support.types import Config, Fraction, Stats


def chosen_runs(config: Config) -> list[RunFolder]:
    xpid, prefix = (None if config[key] is None else str(config[key]) for key in ("xpid", "prefix"))
    return find_runs(path_of(config, "base_path"), xpid, prefix)


def chosen_exam(config: Config) -> Exam:
    return pick(Exam, config | {"threads": thread_count(config)})


class Examinee:
    """One run under the test settings of `config`. Runs given the same `catalogs` share suites."""

    def __init__(
        self,
        run: RunFolder,
        config: Config,
        loader: Loader | None = None,
        catalogs: dict[str, Catalog] | None = None,
    ):
        self.run, self.config = run, run.config()
        self.exam, loader = chosen_exam(config), loader or Loader()
        self.greedy = checked(config["greedy"], bool, "greedy")
        self.cvar_alpha = checked(config["cvar_alpha"], Fraction, "cvar_alpha")
        self._given = checked(config.get("dataset_path"), Path | None, "dataset_path")
        rules = ("deterministic_start_state", "max_steps")
        changes = {key: config[key] for key in rules if config.get(key) is not None}
        self._has_limit = "max_steps" in changes
        self.trust = checked(config.get("trust", []), list[str], "trust")
        self.device = choose_device(checked(config.get("device", "cpu"), Device, "device"))
        self.domain = stored_domain(run, changes, self.trust)
        self.domain_config = self.config["domain"] | changes
        listed = self.domain.name in loader.options("domain")
        self._ours = loader.option("domain", self.domain.name) if listed else {}
        suites = self._ours.get("suites", {}) | self.config.get("suites", {})
        root = path_of(config, "datasets_root")
        self.catalog = Catalog(root, self.domain, suites, self.exam.threads, loader)
        if catalogs is not None:
            alike = fingerprint([self.domain_config, suites, run.meta()["shape"]])
            self.catalog = catalogs.setdefault(alike, self.catalog)
        self._levels: dict[str, Levels] = {}

    @property
    def reported_suites(self) -> list[str]:
        named = self.config.get("reported_suites", SPLITS)
        return [name for name in named if name in SPLITS or name in self.catalog.suites]

    def agent(self, checkpoint: str) -> Agent:
        place = (self.exam.threads, self.device)
        return load_agent(self.run, checkpoint, self.greedy, self.domain, self.trust, *place)

    def label(self, suite: str) -> str:
        return self.catalog.label(suite, self._own(suite))

    def levels(self, suite: str) -> Levels:
        if suite not in self._levels:
            self._check_suite(split_spec(suite)[0])
            levels = self.catalog.levels(suite, self._own(suite))
            self._levels[suite] = levels.with_info(max_steps=0) if self._has_limit else levels
        return self._levels[suite]

    def warn_of_overlap(self, suite: str) -> None:
        if "train" not in split_spec(suite) and len(self._trained.ids):
            warn_of_overlap(self.label(suite), self.levels(suite).ids, self._trained.ids)

    @cached_property
    def _trained(self) -> Levels:
        dataset = stored_levels(self.run, self.catalog, self._given)
        return dataset.read("train") if dataset and dataset.count("train") else Levels.none()

    def _own(self, suite: str) -> Dataset | None:
        return self.dataset if split_spec(suite)[0] in SPLITS else None

    def _check_suite(self, name: str) -> None:
        """A suite that the run's config defines may hold only the domain's or user's levels."""
        ours = self._ours.get("suites", {})
        allowed = {*ours, *(split_spec(part)[0] for parts in ours.values() for part in parts)}
        allowed -= {key for key in ours if self.catalog.suites[key] != ours[key]}
        built_in = self.catalog.loader.options("dataset")
        for part, _ in map(split_spec, self.catalog.suites.get(name, ())):
            here = within(self.catalog.root, part) or (
                part not in built_in and within(Path(), part)
            )
            if part not in allowed and (part in self.catalog.suites or not here):
                raise DredError(
                    f"the suite {name} of {self.run.name} names {part}, which is not in this "
                    f"folder or in {self.catalog.root}: to use it, pass datasets={part}"
                )

    def gaps(self, agent: Agent, **options: Any) -> Stats:
        return gaps(agent, self.levels("train"), self.levels("test"), self.exam, **options)

    def final_measures(self, agent: Agent, known: Mapping[int, float] | None = None) -> Stats:
        return {
            "mutual_information": agent_information(agent, self.levels("train"), self.exam),
            "cvar": agent_cvar(agent, self.levels("test"), self.exam, self.cvar_alpha, known),
        }

    @cached_property
    def dataset(self) -> Dataset:
        return trained_on(self.run, self.catalog, self._given)
