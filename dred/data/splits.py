"""The one rule for which of a user's rows and files are held out."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from itertools import chain, islice
from typing import Any, Literal, get_args

import numpy as np

from dred.support.errors import DredError
from dred.support.types import Array

Split = Literal["train", "validation", "test"]
_SPLITS = get_args(Split)

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")  # so TestLevels is two, and latest one
_PART = r"(my|mini|pre)?({})(s|(set|data|level|map|split)s?|mini)?"
_TRAIN = re.compile(_PART.format("train(ing)?|trn"))
_VALIDATION = re.compile(_PART.format("val|valid(ate|ation)?|dev(elopment)?|eval(uate|uation)?"))
_TEST = re.compile(_PART.format("(dev|val)?test[a-z]*|tst|unseen|ood"))
_HELD_OUT = re.compile(r"\bh[oe]ld ?(out|back)")
_NEGATED = re.compile(r"\bno[nt] (for )?(train|test|val|eval|dev)")
_IN_TEXT = re.compile(r"""(["'])split\1: ?["']([^"']*)""", re.IGNORECASE)
_PLAIN = {str, int, float, bool, bytes, list, tuple, np.ndarray, type(None)}
_DEEPEST, _MOST_KEYS, _PROBED = 4, 256, 1024
_BLANK = ("", "None", "nan", "<NA>")
_GLUED = re.compile(r"\b(train)(?=val|dev|eval|test|h[oe]ld)")


def split_named(name: str) -> Split | None:
    """What a split's label or a file's stem says, or None if it says nothing of splits.

    A name that says two things, as `trainval` and `not_train` do, is refused.
    """
    text = _GLUED.sub(r"\1 ", " ".join(_WORD.findall(name)).lower())
    if _HELD_OUT.search(text):  # as train_holdout is, from the training data
        return "test"
    train, validation, test = (
        any(map(pattern.fullmatch, text.split())) for pattern in (_TRAIN, _VALIDATION, _TEST)
    )
    if train + (validation or test) + bool(_NEGATED.search(text)) > 1:
        raise DredError(
            f"{name!r:.60} may be for training or held out: call it train, validation or test"
        )
    return "test" if test else "validation" if validation else "train" if train else None


def is_split(name: Any) -> bool:
    """Whether a column holds splits, as `Split` and `extra_info.split` do."""
    return isinstance(name, str) and name.rpartition(".")[2].strip().lower() == "split"


def labels_in(columns: Mapping[Any, Sequence[Any]], depth: int = 0) -> dict[str, Sequence[Any]]:
    """The columns of splits, by name, among these and among the fields of their cells."""
    found: dict[str, Sequence[Any]] = {}
    for name, cells in columns.items():
        if is_split(name):
            found[name] = cells
        elif depth < _DEEPEST:
            inner = labels_in(_fields_of(cells), depth + 1)
            found |= {f"{name}.{key}".lstrip("."): labels for key, labels in inner.items()}
    return found


def _fields_of(cells: Sequence[Any]) -> dict[Any, list[Any]]:
    """The columns within a column of dicts or objects, or of dicts that were saved as text."""
    kinds = set(map(type, cells))
    if str in kinds and any(_is_dict_text(cells[place]) for place in spread(len(cells), _PROBED)):
        said = [_IN_TEXT.search(cell) if type(cell) is str else None for cell in cells]
        return {"split": [match and match[2] for match in said]} if any(said) else {}
    if kinds <= _PLAIN:
        return {}
    rows = cells if kinds == {dict} else list(map(_fields, cells))
    # Reading every field of a million rows is slow, so some rows tell which have fields within.
    nested = dict.fromkeys(
        key
        for place in spread(len(rows), _PROBED)
        for key, cell in rows[place].items()
        if type(cell) not in _PLAIN or _is_dict_text(cell)
    )
    keys = [*sorted(filter(is_split, set(chain.from_iterable(rows)))), *islice(nested, _MOST_KEYS)]
    return {key: [row.get(key) for row in rows] for key in keys}


def spread(count: int, most: int) -> list[int]:
    """At most so many positions below `count`, evenly from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).astype(int).tolist()


def _is_dict_text(cell: Any) -> bool:
    return type(cell) is str and cell.startswith("{")


def _fields(value: Any) -> Mapping[Any, Any]:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, tuple):  # which may be a named one
        return dict(zip(getattr(value, "_fields", ()), value, strict=False))
    if is_dataclass(value) and hasattr(value, "__dict__"):
        return vars(value)
    label = getattr(value, "split", None)
    return {} if label is None or callable(label) else {"split": label}


def split_column(
    labels: Mapping[str, Sequence[Any]], rows: int, place: Callable[[int], str]
) -> Array:
    """[rows] of `train`, `validation` or `test`, from what `labels_in` found.

    A row is held out if any of its labels says so. `place` says where a row is, for messages.
    """
    splits = np.zeros(rows, np.intp)
    for name, column in labels.items():
        splits = np.where(splits, splits, _numbered(list(map(str, column)), place, name))
    return np.array(_SPLITS, object)[splits]


def _numbered(texts: list[str], place: Callable[[int], str], name: str) -> Array:
    """Each label's position in `_SPLITS`."""
    said: dict[str, Split | None] = {}
    for text in dict.fromkeys(texts):
        try:
            said[text] = split_named(text)
        except DredError as error:
            raise DredError(f"{place(texts.index(text))}: the {name} {error}") from None
    known = set(said.values()) - {None}
    # A blank among only `test` is plain. Between `train` and `test`, it could be either.
    blanks = () if "train" in known and len(known) > 1 else _BLANK
    unknown = [text for text in said if not said[text] and text.strip() not in blanks]
    if unknown and len(said) > 1:  # one label for all the rows parts nothing
        raise DredError(
            f"{place(texts.index(unknown[0]))}: {name} is {unknown[0]!r:.40}, and should be "
            "train, validation or test. If the column means something else, rename it"
        )
    numbers = {text: _SPLITS.index(split or "train") for text, split in said.items()}
    return np.fromiter(map(numbers.__getitem__, texts), np.intp, len(texts))
