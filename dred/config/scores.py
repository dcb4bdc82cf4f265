"""Methods under a student whose critic they cannot read."""

from dred.config.jobs import Job
from dred.curriculum.scores import find_score
from dred.support.components import TARGET, locate
from dred.support.messages import say


def do_without_a_critic(job: Job) -> None:
    """Replace the scores that need one by `learnability`, unless the user chose them.

    Some of dred's students have no critic. Under a shaped reward a critic learns that reward, and
    teachers must see the task's alone.
    """
    config, name = job.config, str(job.config["student"].get(TARGET))
    has_none = name.startswith("dred.") and getattr(locate(name), "provides", None) == frozenset()
    if not (has_none or config.get("reward")):
        return
    teacher, replaced = config["teacher"], []
    for key, priority in teacher.get("buffer", {}).get("priorities", {}).items():
        chosen = f"teacher.buffer.priorities.{key}.score" in job.stated
        if (
            priority
            and priority.get("score")
            and not chosen
            and find_score(priority["score"]).needs
        ):
            replaced.append(priority["score"])
            priority["score"] = "learnability"
    if isinstance(teacher.get("parents"), int) and "teacher.parents" not in job.stated:
        teacher["parents"] = "batch"
    if replaced:
        say(f"No critic knows the task's reward, so learnability replaces {' and '.join(replaced)}")
