"""Pretrained models, from the Hugging Face hub or a folder: safetensors only, and never code."""

from pathlib import Path
from threading import RLock
from typing import Any

from dred.support.errors import DredError, first_line
from dred.support.extras import need

LOCK = RLock()
"""Loading changes torch's global state, and so does switching adapters off."""


def load_pretrained(name: str, kind: str, **options: Any) -> tuple[Any, Any]:
    """A model of the `transformers` class called `kind`, and its tokenizer."""
    need("llm", f"the model {name}", "transformers")
    with LOCK:
        import transformers

        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        place = str(Path(name).expanduser()) if name.startswith("~") else name
        try:
            model = getattr(transformers, kind).from_pretrained(
                place, use_safetensors=True, trust_remote_code=False, **options
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(place, trust_remote_code=False)
        except Exception as error:  # from the hub, the file system and every model's own code
            raise DredError(f"cannot load the model {name}: {first_line(error)}") from error
    return model.eval(), tokenizer


def outside_folders(*names: object) -> list[str]:
    """Those of a stored config's model names that are folders beyond the working one."""
    paths = {str(name): Path(str(name)).expanduser().resolve() for name in names if name}
    return [name for name, path in paths.items() if not path.is_relative_to(Path.cwd().resolve())]
