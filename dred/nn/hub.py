"""Pretrained models, from the Hugging Face hub or a folder: safetensors only, and never code."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock
from typing import Any

from dred.support.errors import DredError, first_line
from dred.support.extras import need

LOCK = RLock()
"""Loading changes torch's global state, and so does switching adapters off."""


@contextmanager
def quietly() -> Iterator[None]:
    """Hold `LOCK`, without the notes and bars of `transformers`. The host then gets them back."""
    from transformers import logging

    with LOCK:
        verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        if bars:
            logging.disable_progress_bar()
        try:
            yield
        finally:
            logging.set_verbosity(verbosity)
            if bars:
                logging.enable_progress_bar()


def load_pretrained(name: str, kind: str, **options: Any) -> tuple[Any, Any]:
    """A model of the `transformers` class called `kind`, and its tokenizer.

    A PEFT adapter comes merged into its base model.
    """
    need("llm", f"the model {name}", "transformers", "peft")
    with quietly():
        import transformers

        try:
            model, home = _model(name, getattr(transformers, kind), options)
            tokenizer = transformers.AutoTokenizer.from_pretrained(home, trust_remote_code=False)
        except Exception as error:  # from the hub, the file system and every model's own code
            raise DredError(f"cannot load the model {name}: {first_line(error)}") from error
    return model.eval(), tokenizer


def _model(name: str, kind: Any, options: dict[str, Any]) -> tuple[Any, str]:
    """The model, and the folder or hub name that has its tokenizer."""
    from transformers.utils import find_adapter_config_file

    place = str(Path(name).expanduser()) if name.startswith("~") else name
    if find_adapter_config_file(place):
        return _merged(place, kind, options)
    model, report = kind.from_pretrained(
        place, use_safetensors=True, trust_remote_code=False, output_loading_info=True, **options
    )
    # The library draws what is missing at random. Nothing here uses an encoder's pooler.
    if missing := sorted(key for key in report["missing_keys"] if "pooler." not in key):
        raise DredError(f"its files have no weights for {missing[0]}")
    return model, place


def _merged(place: str, kind: Any, options: dict[str, Any]) -> tuple[Any, str]:
    import peft

    if _has(place, "model.safetensors") or _has(place, "model.safetensors.index.json"):
        raise DredError("it holds both a model and an adapter: put the one you mean in a folder")
    if not _has(place, "adapter_model.safetensors"):
        raise DredError("its adapter has no adapter_model.safetensors")
    config = peft.PeftConfig.from_pretrained(place)
    if config.is_prompt_learning:
        raise DredError("its adapter is a learned prompt, which cannot be merged into a model")
    base = str(config.base_model_name_or_path)
    try:
        model, home = _model(base, kind, options)
    except OSError as error:
        raise DredError(f"its adapter needs the base model {base}: {first_line(error)}") from error
    with warnings.catch_warnings():  # peft only warns, and leaves those layers as they were
        warnings.filterwarnings("error", ".*(missing|unexpected) adapter keys")
        adapted = peft.PeftModel.from_pretrained(model, place)
        _untie(model)
        model = adapted.merge_and_unload(safe_merge=True)
    return model.requires_grad_(), place if _has(place, "tokenizer_config.json") else home


def _untie(model: Any) -> None:
    """Merged into a matrix that input and output share, an adapter of one would change both."""
    import torch
    from peft.tuners.tuners_utils import BaseTunerLayer

    for end in (model.get_input_embeddings(), model.get_output_embeddings()):
        if isinstance(end, BaseTunerLayer):
            layer = end.get_base_layer()
            layer.weight = torch.nn.Parameter(layer.weight.detach().clone())
            model.config.tie_word_embeddings = False


def _has(place: str, file: str) -> bool:
    from transformers.utils import cached_file

    with suppress(OSError):
        return cached_file(place, file) is not None
    return False


def outside_folders(*names: object) -> list[str]:
    """Those of a stored config's model names that are folders beyond the working one."""
    paths = {str(name): Path(str(name)).expanduser().resolve() for name in names if name}
    return [name for name, path in paths.items() if not path.is_relative_to(Path.cwd().resolve())]
