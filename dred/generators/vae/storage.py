"""VAE files: safetensors, with the recipe, the dataset and the level size in their metadata."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors
import safetensors.torch
from torch import Tensor

from dred.core.protocols import Domain
from dred.core.spaces import space_of
from dred.data.dataset import Dataset
from dred.data.migrations import upgraded_vae_metadata, upgraded_vae_weights, vae_bounds
from dred.generators.vae.base import LevelVAE
from dred.generators.vae.vector import VectorVAE
from dred.nn.devices import seeded
from dred.support.components import build, check_stored
from dred.support.errors import DredError, first_line
from dred.support.files import atomic, check_version
from dred.support.messages import warn
from dred.support.types import Config

FORMAT_VERSION = 2


def make_vae(recipe: Config, domain: Domain, backend: str) -> LevelVAE:
    model: LevelVAE = build(
        recipe["model"], "vae.model", {"domain": lambda: domain, "backend": lambda: backend}
    )
    return model


def save_vae(
    path: Path,
    model: LevelVAE,
    recipe: Config,
    domain: Domain,
    dataset: Dataset,
    faults: Sequence[str] = (),
) -> None:
    """`faults` are shown as a warning whenever the file is loaded."""
    about = {
        "faults": list(faults),
        "format_version": FORMAT_VERSION,
        "recipe": recipe,
        "domain": domain.name,
        "shape": dataset.training_shape(domain),
        "bounds": model.bounds.tolist() if isinstance(model, VectorVAE) else None,
        "dataset": {"name": dataset.name, "digest": dataset.digest},
    }
    tensors = {
        name: tensor.detach().cpu().contiguous() for name, tensor in model.state_dict().items()
    }
    about["sha256"] = _digest(tensors)
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors, {"dred": json.dumps(about)}))


def _digest(tensors: dict[str, Tensor]) -> str:
    content = (tensors[name].numpy().tobytes() for name in sorted(tensors))
    return hashlib.sha256(b"".join(content)).hexdigest()


def _checked_tensors(path: Path, about: Config) -> dict[str, Tensor]:
    tensors = safetensors.torch.load_file(path)
    if about["sha256"] and _digest(tensors) != about["sha256"]:
        raise DredError(f"{path} is damaged: its weights fail their checksum")
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise DredError(f"{path} is damaged: some of its weights are not finite")
    return tensors


def load_vae(path: Path, domain: Domain, dataset: Dataset, backend: str = "torch") -> LevelVAE:
    """The model on the CPU, ready to generate levels like those of `dataset`."""
    if path.suffix.lower() in (".pt", ".pth", ".ckpt"):
        raise DredError(
            f"{path}: the reference's weights cannot be read; train a VAE with `dred pretrain`"
        )
    if not path.is_file():
        raise DredError(f"{path} does not exist: train a VAE with `dred pretrain`")
    try:
        with safetensors.safe_open(path, "pt") as file:
            about = json.loads(file.metadata()["dred"])
        check_version(path, about.get("format_version"), FORMAT_VERSION)
        about = upgraded_vae_metadata(about, path)
        shape = dataset.training_shape(domain)
        if (about["domain"], tuple(about["shape"])) != (domain.name, shape):
            raise DredError(
                f"{path} was trained on {about['domain']} levels of shape "
                f"{tuple(about['shape'])}, and {dataset.name} has {domain.name} levels of shape "
                f"{shape} to train on: run `dred pretrain` on it"
            )
        if about["dataset"]["digest"] != dataset.digest:
            warn(
                f"{path} was trained on {about['dataset']['name']}, whose levels are not "
                f"those of {dataset.path}"
            )
        if about["faults"]:
            warn(f"{path} is a poor generator: {'; '.join(about['faults'])}")
        check_stored(about["recipe"], "dred.generators", path)
        with seeded(0):  # its first weights are not to be drawn from the caller's generator
            model = make_vae(about["recipe"], domain, backend)
        model.load_state_dict(upgraded_vae_weights(_checked_tensors(path, about), about))
        if isinstance(model, VectorVAE):
            model.bounds = np.array(vae_bounds(about, space_of(domain)), model.bounds.dtype)
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise DredError(f"{path} is damaged or is not a dred VAE: {first_line(error)}") from error
    return model.eval()
