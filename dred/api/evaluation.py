"""Testing agents on suites of levels."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from dred.api.calls import split_world
from dred.config.catalog import chosen_runs
from dred.config.evaluating import domain_catalog, eval_settings, evaluator_of
from dred.config.jobs import Job, compose
from dred.core.protocols import Domain
from dred.data.runs import RunFolder
from dred.evaluation.agents import Agent
from dred.evaluation.evaluator import RunOptions
from dred.evaluation.foreign import as_policy
from dred.evaluation.results import Evaluation, Request
from dred.evaluation.suites import Suite, domain_suites, named_suites, training_levels
from dred.nn.devices import tuned
from dred.support.components import pick
from dred.support.errors import DredError
from dred.support.failures import calling


@calling()
def evaluate(
    agent: Any = None,
    *,
    domain: Domain | str | None = None,
    datasets: Any = None,
    overrides: Sequence[str] = (),
    **settings: Any,
) -> pd.DataFrame:
    """A row for each episode, as in the CSV file of `dred eval`, which `result_path` also writes.

    Your own agent may be a `Policy`; an object with Stable-Baselines3's `predict`; or a function or
    torch module of the rows of `simulator.observe()`, whose continuous actions from -1 to 1 span
    the environment's range. One that draws its own random numbers repeats its scores only for the
    same levels and `batch_size`.

    Of a table, it plays the test rows, or else the validation rows, or else all. With
    `domain=curriculum.domain`, `train` and `test` are the rows of the curriculum's table. Where
    other levels stand in, the `dataset` column says so: `test (gym_random)`. It warns of scored
    levels that may have been trained on. A level's column whose name is taken gains `level_`.

    Args:
        agent: a run or its path, a list of runs, or anyone's policy with its `domain`. By default,
            the runs that `base_path`, `xpid` and `prefix` choose.
        datasets: suites, names, paths, tables or `Levels`: one, a list, or a dict by name.
        domain: where your own policy plays: a domain, or the name of one.
        overrides: any settings as on the command line, such as `["seed=1"]`.
        settings: those of `conf/eval.yaml` and `conf/testing.yaml`, as keywords.

    With `measures=True`, those are in the result's `attrs["measures"]`, a dict for each agent.
    Your own agent has CVaR, on the levels asked for, and GenGap if its training levels are known.
    """
    job = compose("eval", overrides, **settings)
    suites = named_suites(pick(Request, job.config).datasets if datasets is None else datasets)
    if agent is None or isinstance(agent, str | PathLike | list | tuple):
        if domain is not None:
            raise DredError("a run is tested in its own domain: for another, pass `run.agent()`")
        paths = [agent] if isinstance(agent, str | PathLike) else agent
        runs = [RunFolder(Path(path).expanduser()) for path in paths or ()]
        result = evaluate_job(job, runs, suites)
    else:
        result = _evaluate_policy(job, agent, domain, suites)
    if "result_path" in job.typed:
        result.write()
    result.failures.conclude()
    table = result.all_episodes()
    if result.measures:
        table.attrs["measures"] = result.all_measures().to_dict("records")
    return table


@tuned()
def evaluate_job(
    job: Job, runs: list[RunFolder] | None = None, suites: dict[str, Suite] | None = None
) -> Evaluation:
    result = Evaluation(pick(Request, job.config))
    suites = suites or named_suites(result.request.datasets)
    for run in runs or chosen_runs(job.config):
        with result.failures.catching():
            result.add_run(evaluator_of(run, job.config, job.loader), suites)
    return result


@tuned()
def _evaluate_policy(
    job: Job, policy: Any, domain: Domain | str | None, suites: dict[str, Suite]
) -> Evaluation:
    result, settings = Evaluation(pick(Request, job.config)), eval_settings(job.config)
    if job.config["max_steps"] or job.config["deterministic_start_state"] is not None:
        raise DredError("with a policy, give the step limit and the start's rule to its domain")
    if (domain := domain or (policy.domain if isinstance(policy, Agent) else None)) is None:
        raise DredError("a policy needs its domain: pass domain=dred.CaveEscape(), or another")
    catalog = domain_catalog(job, *split_world(domain, "evaluate"))
    trained, alpha = training_levels(catalog.domain), pick(RunOptions, job.config).cvar_alpha
    levels, world = domain_suites(catalog, suites), catalog.domain
    if isinstance(policy, Agent):
        agent = replace(policy, domain=world)
    else:
        name = getattr(policy, "__name__", type(policy).__name__).strip("<>")
        agent = Agent(name, "model", world, as_policy(policy, world, job.config["greedy"]))
        settings = replace(settings, threads=1)  # someone else's code may not be safe in threads
    result.add_agent(agent, levels, settings, trained, alpha)
    return result
