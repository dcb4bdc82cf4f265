"""What `eval` and `report` share: a stored run, with its domain and the suites to test it on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from dred.core.levels import Levels
from dred.data.catalog import Catalog, Options, split_spec
from dred.data.dataset import SPLITS, Dataset
from dred.data.runs import RunFolder
from dred.evaluation.agents import Agent, load_agent, stored_domain
from dred.evaluation.information import agent_information
from dred.evaluation.measures import agent_cvar, gaps
from dred.evaluation.origins import stored_levels, trained_on, within
from dred.evaluation.scoring import EvalSettings
from dred.evaluation.suites import Suite, suite_levels
from dred.nn.devices import Device, choose_device
from dred.spaces.base import made_whole
from dred.support.errors import DredError
from dred.support.files import fingerprint
from dred.support.types import Config, Count, Fraction, Stats


@dataclass(frozen=True)
class RunOptions:
    """How a stored run is opened for testing. `conf/testing.yaml` explains each."""

    datasets_root: Path
    greedy: bool
    cvar_alpha: Fraction
    deterministic_start_state: bool | None = None
    max_steps: Count | None = None
    dataset_path: Path | None = None
    trust: list[str] = field(default_factory=list)
    device: Device = "cpu"

    @property
    def rules(self) -> Config:
        """The domain's settings that differ from training."""
        rules = {
            "deterministic_start_state": self.deterministic_start_state,
            "max_steps": self.max_steps,
        }
        return {name: value for name, value in rules.items() if value is not None}


class Evaluator:
    """Tests one stored run. Runs that are given the same `catalogs` share their suites."""

    def __init__(
        self,
        run: RunFolder,
        settings: EvalSettings,
        options: RunOptions,
        loader: Options,
        catalogs: dict[str, Catalog] | None = None,
    ):
        self.run, self.config, self.settings, self.options = run, run.config(), settings, options
        self.device = choose_device(options.device)
        self.domain = stored_domain(run, options.rules, options.trust)
        self.domain_config = self.config["domain"] | options.rules
        listed = self.domain.name in loader.options("domain")
        self._ours = loader.option("domain", self.domain.name) if listed else {}
        suites = self._ours.get("suites", {}) | self.config.get("suites", {})
        self.catalog = Catalog(options.datasets_root, self.domain, suites, settings.threads, loader)
        self.domain = self.catalog.domain = made_whole(self.domain, lambda: self._trained)
        if catalogs is not None:
            alike = fingerprint([self.domain_config, suites, run.meta()["shape"]])
            self.catalog = catalogs.setdefault(alike, self.catalog)
        self._levels: dict[str, Levels] = {}

    @property
    def reported_suites(self) -> list[str]:
        named = self.config.get("reported_suites", SPLITS)
        return [name for name in named if name in SPLITS or name in self.catalog.suites]

    def agent(self, checkpoint: str) -> Agent:
        greedy, trust, threads = self.options.greedy, self.options.trust, self.settings.threads
        return load_agent(self.run, checkpoint, greedy, self.domain, trust, threads, self.device)

    def label(self, suite: str) -> str:
        return self.catalog.label(suite, self._own(suite))

    def levels(self, suite: str) -> Levels:
        if suite not in self._levels:
            self._check_suite(split_spec(suite)[0])
            levels = self.catalog.levels(suite, self._own(suite))
            limited = self.options.max_steps is not None  # in place of each level's own
            self._levels[suite] = levels.with_info(max_steps=0) if limited else levels
        return self._levels[suite]

    def suites(self, suites: dict[str, Suite]) -> dict[str, Levels]:
        """Each one's levels by its label."""
        return suite_levels(
            suites, self.catalog, lambda name: (self.label(name), self.levels(name)), self._trained
        )

    @cached_property
    def _stored(self) -> Dataset | None:
        return stored_levels(self.run, self.catalog, self.options.dataset_path)

    @cached_property
    def _trained(self) -> Levels:
        dataset = self._stored
        return dataset.read("train") if dataset and dataset.count("train") else Levels.none()

    def _own(self, suite: str) -> Dataset | None:
        name = split_spec(suite)[0]
        return self.dataset if name in SPLITS else self._stored if name == "validation" else None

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

    def gaps(self, agent: Agent, **choices: Any) -> Stats:
        return gaps(agent, self.levels("train"), self.levels("test"), self.settings, **choices)

    def final_measures(self, agent: Agent, known: Mapping[int, float] | None = None) -> Stats:
        return {
            "mutual_information": agent_information(agent, self.levels("train"), self.settings),
            "cvar": agent_cvar(
                agent, self.levels("test"), self.settings, self.options.cvar_alpha, known
            ),
        }

    @cached_property
    def dataset(self) -> Dataset:
        return trained_on(self.run, self.catalog, self.options.dataset_path)
