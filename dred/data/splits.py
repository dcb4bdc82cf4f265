"""The one rule for which of a user's rows and files are held out."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from itertools import chain
from typing import Any, Literal

import numpy as np

from dred.support.errors import DredError
from dred.support.types import Array

Split = Literal["train", "validation", "test"]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")  # so TestLevels is two, and latest one
_PART = r"(my|mini|pre)?({})(s|(set|data|level|map|split)s?|mini)?"
_TRAIN = re.compile(_PART.format("train(ing)?|trn"))
_VALIDATION = re.compile(_PART.format("val|valid(ate|ation)?|dev(elopment)?|eval(uate|uation)?"))
_TEST = re.compile(_PART.format("(dev|val)?test[a-z]*|tst|unseen|ood"))
_HELD_OUT = re.compile(r"\bh[oe]ld ?(out|back)")
_IN_TEXT = re.compile(r"""(["'])split\1: ?["']([^"']*)""", re.IGNORECASE)
_PLAIN = {str, int, float, bool, bytes, list, tuple, np.ndarray, type(None)}
_DEEPEST, _MOST_KEYS = 4, 256
_BLANK = frozenset({"None", "nan", "<NA>"})
_GLUED = re.compile(r"\b(train)(?=val|dev|eval|test|h[oe]ld)")


def split_named(name: str) -> Split | None:
    """What a split's label or a file's stem says, or None if it says nothing of splits.

    A name that says two things, as `trainval` does, is refused.
    """
    text = _GLUED.sub(r"\1 ", " ".join(_WORD.findall(name)).lower())
    if _HELD_OUT.search(text):  # as train_holdout is, from the training data
        return "test"
    train, validation, test = (
        any(map(pattern.fullmatch, text.split())) for pattern in (_TRAIN, _VALIDATION, _TEST)
    )
    if train and (validation or test):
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
    if str in kinds and next((c for c in cells if type(c) is str and c), "").startswith("{"):
        said = [_IN_TEXT.search(cell) if type(cell) is str else None for cell in cells]
        return {"split": [match and match[2] for match in said]} if any(said) else {}
    if kinds <= _PLAIN:
        return {}
    rows = cells if kinds == {dict} else list(map(_fields, cells))
    counts = Counter(chain.from_iterable(rows))  # each row may have keys of its own
    keys = {*filter(is_split, counts), *dict(counts.most_common(_MOST_KEYS))}
    return {key: [row.get(key) for row in rows] for key in counts if key in keys}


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
    """[rows], from what `labels_in` found. A row is held out if any of its labels says so."""
    splits = np.full(rows, "train", object)
    for name, column in labels.items():
        splits = np.where(splits == "train", splits_of(column, place, name), splits)
    return splits


def splits_of(labels: Sequence[Any], place: Callable[[int], str], name: str = "split") -> Array:
    """[rows] of `train`, `validation` or `test`, for a column of labels.

    `place` says where a row is, for messages.
    """
    texts = ["" if text in _BLANK else text for text in map(str, labels)]
    said: dict[str, Split | None] = {}
    for text in dict.fromkeys(texts):
        try:
            said[text] = split_named(text)
        except DredError as error:
            raise DredError(f"{place(texts.index(text))}: the {name} {error}") from None
    known = set(said.values()) - {None}
    # A blank among only `test` is plain. Between `train` and `test`, it could be either.
    blank_is_doubtful = "train" in known and len(known) > 1
    unknown = [text for text in said if not said[text] and (text.strip() or blank_is_doubtful)]
    if unknown and len(said) > 1:  # one label for all the rows parts nothing
        raise DredError(
            f"{place(texts.index(unknown[0]))}: {name} is {unknown[0]!r:.40}, and should be "
            "train, validation or test. If the column means something else, rename it"
        )
    meant = np.array([split or "train" for split in said.values()], object)
    numbers = {text: number for number, text in enumerate(said)}
    return meant[np.fromiter(map(numbers.__getitem__, texts), np.intp, len(texts))]
