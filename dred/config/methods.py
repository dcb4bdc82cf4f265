"""What a composed method becomes, given the level space and what the user has said."""

from typing import Any

from dred.config.jobs import Job
from dred.core.spaces import Modelled, space_of
from dred.curriculum.methods import GENERATORS
from dred.spaces.tiles import Tiles
from dred.support.components import TARGET

_FROM_VAE = "dred.generators.interpolation.Interpolator"


def fit_to_space(job: Job, domain: Any) -> None:
    """With no VAE in the config, a space's own model serves. Frontier can do without either."""
    teacher, space = job.config["teacher"], space_of(domain)
    if (teacher.get("generator") or {}).get(TARGET) != _FROM_VAE:
        return
    has_vae = "model" in job.config.get("vae", {}) and not isinstance(space, Tiles)
    can_be_modelled = isinstance(space, Modelled) or (has_vae and space is domain)
    if teacher[TARGET].endswith(".FrontierTeacher") and not can_be_modelled:
        teacher["generator"] = None
    elif not (has_vae and can_be_modelled) and (space is not domain or isinstance(space, Modelled)):
        teacher["generator"] = {TARGET: GENERATORS["vae"]}


def settle_admission(job: Job) -> None:
    """A user who sets `admit_above` and not `admit` means the score alone to decide."""
    said = {key.removeprefix("teacher.buffer.") for key in job.stated}
    buffer = job.config["teacher"].get("buffer") or {}
    if "admit_above" in said and "admit" not in said and "admit" in buffer:
        buffer["admit"] = "all"
