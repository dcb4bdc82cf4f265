"""VAE files: safetensors, with the recipe, the dataset and the level size in their metadata."""

import json
from pathlib import Path

import safetensors
import safetensors.torch

from dred.core.components import build, check_stored
from dred.core.errors import DredError, first_line
from dred.core.files import atomic, check_version
from dred.core.messages import warn
from dred.core.protocols import Domain
from dred.core.types import Config
from dred.data.dataset import Dataset
from dred.generators.vae.base import LevelVAE

FORMAT_VERSION = 1


def make_vae(recipe: Config, domain: Domain, backend: str) -> LevelVAE:
    model: LevelVAE = build(
        recipe["model"], "vae.model", {"domain": lambda: domain, "backend": lambda: backend}
    )
    return model


def save_vae(path: Path, model: LevelVAE, recipe: Config, domain: Domain, dataset: Dataset) -> None:
    about = {
        "format_version": FORMAT_VERSION,
        "recipe": recipe,
        "domain": domain.name,
        "shape": dataset.shape,
        "dataset": {"name": dataset.name, "digest": dataset.digest},
    }
    tensors = {
        name: tensor.detach().cpu().contiguous() for name, tensor in model.state_dict().items()
    }
    with atomic(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors, {"dred": json.dumps(about)}))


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
        if (about["domain"], tuple(about["shape"])) != (domain.name, dataset.shape):
            raise DredError(
                f"{path} was trained on {about['domain']} levels of shape "
                f"{tuple(about['shape'])}, and "
                f"{dataset.name} has {domain.name} levels of shape {dataset.shape}: run "
                "`dred pretrain` on it"
            )
        if about["dataset"]["digest"] != dataset.digest:
            warn(
                f"{path} was trained on {about['dataset']['name']}, whose levels are not "
                f"those of {dataset.path}"
            )
        check_stored(about["recipe"], "dred.generators", path)
        model = make_vae(about["recipe"], domain, backend)
        model.load_state_dict(safetensors.torch.load_file(path))
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise DredError(f"{path} is damaged or is not a dred VAE: {first_line(error)}") from error
    return model.eval()
