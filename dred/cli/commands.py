"""Each command: one call of the API, and its result as text. Only the one that runs is imported."""

import os
from pathlib import Path
from shlex import quote

from dred.config.jobs import Job

_SCORES = {
    "Last training episodes": ("mean_return", "solved_rate"),
    "Validation": ("held_out_return", "held_out_solved"),
}


def run_generate(job: Job) -> None:
    from dred.api.generation import generate_job

    print(generate_job(job) or f"Part {job.config['part']} of {job.config['parts']} is done")


def run_pretrain(job: Job) -> None:
    from dred.api.sampling import pretrain_job
    from dred.support.tables import print_table

    path, measures, report = pretrain_job(job)
    print(f"VAE: {path}")
    print_table(measures)
    print(f"Report: {report}")


def run_sample(job: Job) -> None:
    from dred.api.sampling import sample_job
    from dred.support.tables import print_table

    levels, measures = sample_job(job)
    print(f"Wrote {len(levels):,} levels to {job.config['out']}")
    if measures is not None:
        print_table(measures)
        print(f"Report: {job.config['report']}")


def run_train(job: Job) -> float:
    """Gives the validation score, which is what a sweeper optimises."""
    from dred.api.training import train_job
    from dred.evaluation.agents import files_of, imports_of

    run, was_finished = train_job(job)
    if not run.finished or os.environ.get("RANK", "0") != "0":  # one process speaks for all
        return run.score
    print(f"{run.path} is finished already" if was_finished else f"Trained {run.path}")
    latest = run.latest
    for title, (returns, solved) in _SCORES.items():
        if returns in latest:
            share = f", solved {latest[solved]:.1%}" if solved in latest else ""
            print(f"{title}: return {latest[returns]:.3f}{share}")
    place = "" if run.path.parent == Path("runs") else f" base_path={quote(str(run.path.parent))}"
    trust = ",".join(dict.fromkeys(imports_of(domain := job.config["domain"]) + files_of(domain)))
    trust = trust and f" trust={quote(trust)}"
    print(f"Next: dred eval{place} xpid={quote(run.name)} datasets=test{trust}")
    return run.score


def run_runs(job: Job) -> None:
    from dred.api.listing import runs_job
    from dred.support.tables import print_table

    print_table(runs_job(job))


def run_play(job: Job) -> None:
    from dred.cli.game import play_job
    from dred.cli.terminal import run_in_terminal

    run_in_terminal(play_job(job))


def run_fit_reward(job: Job) -> None:
    from dred.api.fit_reward import fit_reward_job
    from dred.support.tables import print_table

    path, measures = fit_reward_job(job)
    print_table(measures)
    print(f"Wrote {path}")


def run_judge(job: Job) -> None:
    from dred.api.judge import judge_job

    print(f"Wrote {len(judge_job(job)):,} rows to {job.config['out']}")


def run_eval(job: Job) -> None:
    from dred.api.evaluation import evaluate_job
    from dred.evaluation.scoring import summarise
    from dred.support.tables import print_table

    result = evaluate_job(job)
    result.write()
    if result.episodes:
        print_table(summarise(result.all_episodes()))
    if result.measures:
        print()
        print_table(result.all_measures())
    for path in result.written:
        print(f"Wrote {path}")
    result.failures.conclude()


def run_report(job: Job) -> None:
    from dred.api.reporting import report_job

    page, failures = report_job(job)
    print(f"Wrote {page}")
    failures.conclude()


def run_import(job: Job) -> None:
    from dred.api.transfer import import_job

    print(import_job(job))


def run_export(job: Job) -> None:
    from dred.api.transfer import export_job

    print(f"Wrote {export_job(job):,} levels to {job.config['out']}")


def run_show(job: Job) -> None:
    from dred.api.showing import show_job

    show_job(job)
    print(f"Wrote {job.config['out']}")
