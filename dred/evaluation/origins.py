"""Finding the levels that a run trained on, by their hash, without trusting its config.

A run may come from someone else. So the paths that it names count only inside the folders that
the user gave, and only a recipe of dred's own is ever built for it.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from dred.data.catalog import Catalog
from dred.data.dataset import Dataset, open_dataset
from dred.data.runs import RunFolder
from dred.support.errors import DredError
from dred.support.files import fingerprint, read_text, write_text

_MOST_BUILT = 20_000


def _note(root: Path, digest: str) -> Path:
    return root / ".elsewhere" / fingerprint(digest)[:32]


def remember(root: Path, dataset: Dataset) -> None:
    """Note under `root` where levels are that the search would not find."""
    path = dataset.path.resolve()
    if not any(path.is_relative_to(folder.resolve()) for folder in (root, Path.cwd())):
        with suppress(DredError):  # a read-only root: `dataset_path` still finds them
            write_text(_note(root, dataset.digest), str(path))


def within(folder: Path, name: str | Path) -> Path | None:
    """`folder / name`, if it is a file or folder that no link or `..` takes outside."""
    with suppress(OSError, ValueError):
        path = folder / name
        if path.resolve().is_relative_to(folder.resolve()) and (path.is_file() or path.is_dir()):
            return path
    return None


def _places(run: RunFolder, root: Path) -> Iterator[Path]:
    meta, recipe = run.meta(), run.config()["dataset"]
    if (note := _note(root, meta["inputs"]["dataset"])).is_file():
        yield Path(read_text(note))
    for stored in filter(None, (recipe.get("path"), meta["dataset_path"], recipe.get("name"))):
        parts = PureWindowsPath(str(stored)).parts  # splits at either kind of slash
        for start in range(len(parts)):
            for folder in (root, Path(), run.path.parent):
                if path := within(folder, Path(*parts[start:])):
                    yield path


def stored_levels(run: RunFolder, catalog: Catalog, given: Path | None = None) -> Dataset | None:
    """The dataset that `run` trained on, if it exists."""
    digest = run.meta()["inputs"]["dataset"]
    if given and (dataset := open_dataset(given, catalog.domain)).digest == digest:
        return dataset
    for path in dict.fromkeys(_places(run, catalog.root)):
        with suppress(DredError):
            if (dataset := open_dataset(path, catalog.domain)).digest == digest:
                return dataset
    return None


def trained_on(run: RunFolder, catalog: Catalog, given: Path | None = None) -> Dataset:
    """The same, made first if it is a small built-in one."""
    if dataset := stored_levels(run, catalog, given):
        return dataset
    recipe = run.config()["dataset"]
    name = str(recipe.get("path") or recipe.get("name"))
    if name in catalog.loader.options("dataset"):
        ours = catalog.loader.option("dataset", name)["dataset"]
        if ours == recipe and catalog.generation(ours).total <= _MOST_BUILT:
            dataset = catalog.find(name)
            if dataset.digest == run.meta()["inputs"]["dataset"]:
                return dataset
    raise DredError(
        f"{name} is not here, or no longer holds the levels that {run.name} trained on: pass "
        "dataset_path=PATH, or test on other suites than train and test"
    )
