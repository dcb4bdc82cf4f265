"""What `eval` and `report` share: a stored run, with its domain and the suites to test it on."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from dred.cli.catalog import Catalog, path_of
from dred.cli.sweeps import thread_share
from dred.core.components import check_stored, checked, pick
from dred.core.errors import DredError
from dred.core.levels import Levels
from dred.core.types import Config, Fraction, Stats
from dred.data.dataset import SPLITS, Dataset, open_dataset
from dred.data.runs import Run, find_runs
from dred.evaluation.agents import Agent, load_agent, stored_domain
from dred.evaluation.information import agent_information
from dred.evaluation.measures import agent_cvar, gaps
from dred.evaluation.scoring import Protocol
from dred.nn.devices import tune_process


def chosen_runs(config: Config) -> list[Run]:
    tune_process()
    xpid, prefix = (None if config[key] is None else str(config[key]) for key in ("xpid", "prefix"))
    return find_runs(path_of(config, "base_path"), xpid, prefix)


class Failures:
    """Lets the work go on past one run's error, and reports them all at the end."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    @contextmanager
    def catching(self) -> Iterator[None]:
        try:
            yield
        except DredError as error:
            if str(error) not in self.messages:
                self.messages.append(str(error))

    def conclude(self) -> None:
        if self.messages:
            raise DredError("\nerror: ".join(self.messages))


class Examinee:
    """One run under the test settings of `config`."""

    def __init__(self, run: Run, config: Config):
        self.run, self.config = run, run.config()
        self.protocol = pick(Protocol, config | {"threads": thread_share(config)})
        self.greedy = checked(config["greedy"], bool, "greedy")
        self.cvar_alpha = checked(config["cvar_alpha"], Fraction, "cvar_alpha")
        fixed = config["deterministic_start_state"]
        changes = {} if fixed is None else {"deterministic_start_state": fixed}
        self.domain, self.domain_config = (
            stored_domain(run, changes),
            self.config["domain"] | changes,
        )
        suites = self.config.get("suites", {})
        self.catalog = Catalog(
            path_of(config, "datasets_root"), self.domain, suites, self.protocol.threads
        )
        self._levels: dict[str, Levels] = {}

    def agent(self, checkpoint: str) -> Agent:
        return load_agent(self.run, checkpoint, self.greedy, self.domain)

    def levels(self, suite: str) -> Levels:
        if suite not in self._levels:
            self._levels[suite] = self.catalog.levels(
                suite, self.dataset if suite in SPLITS else None
            )
        return self._levels[suite]

    def gaps(self, agent: Agent) -> Stats:
        return gaps(agent, self.levels("train"), self.levels("test"), self.protocol)

    def final_measures(self, agent: Agent) -> Stats:
        return {
            "mutual_information": agent_information(agent, self.levels("train"), self.protocol),
            "cvar": agent_cvar(agent, self.levels("test"), self.protocol, self.cvar_alpha),
        }

    @cached_property
    def dataset(self) -> Dataset:
        """The dataset that the run trained on: where it was then, or else made from its recipe."""
        meta, recipe = self.run.meta(), self.config["dataset"]
        digest, former = (
            meta["inputs"]["dataset"],
            Path(meta.get("dataset_path") or self.run.path / "dataset"),
        )
        if former.exists() and (dataset := open_dataset(former, self.domain)).digest == digest:
            return dataset
        check_stored(recipe, "dred.domains", self.run.path)
        dataset = self.catalog.configured(recipe)
        if dataset.digest != digest:
            raise DredError(
                f"{dataset.path} no longer holds the levels that {self.run.name} trained on: "
                "restore it, or test on other suites than train and test"
            )
        return dataset
