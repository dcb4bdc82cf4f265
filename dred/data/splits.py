"""The one rule for which of a user's rows and files are held out."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal

import numpy as np

from dred.support.errors import DredError
from dred.support.messages import warn
from dred.support.types import Array

Split = Literal["train", "validation", "test"]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")  # so TestLevels is two, and latest one
_PART = r"(my|mini|pre)?({})(s|(set|data|level|map|split)s?|mini)?"
_TRAIN = re.compile(_PART.format("train(ing)?|trn"))
_VALIDATION = re.compile(_PART.format("val|valid(ate|ation)?|dev(elopment)?|eval(uate|uation)?"))
_TEST = re.compile(_PART.format("(dev|val)?test[a-z]*|tst|unseen|ood"))
_HELD_OUT = re.compile(r"\bh[oe]ld ?(out|back)")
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


def split_columns(names: Iterable[Any]) -> list[str]:
    """Those of a table's columns that hold splits."""
    return [name for name in names if isinstance(name, str) and name.strip().lower() == "split"]


def splits_of(labels: Sequence[Any], place: Callable[[int], str]) -> Array:
    """[rows] of `train`, `validation` or `test`, for a column of labels.

    `place` says where a row is, for messages.
    """
    texts = ["" if text in _BLANK else text for text in map(str, labels)]
    said: dict[str, Split | None] = {}
    for text in dict.fromkeys(texts):
        try:
            said[text] = split_named(text)
        except DredError as error:
            raise DredError(f"{place(texts.index(text))}: the split {error}") from None
    known = set(said.values()) - {None}
    # A blank among only `test` is plain. Between `train` and `test`, it could be either.
    blank_is_doubtful = "train" in known and len(known) > 1
    unknown = [text for text in said if not said[text] and (text.strip() or blank_is_doubtful)]
    if unknown and (known or (len(unknown) > 1 and all(map(_is_code, unknown)))):
        raise DredError(
            f"{place(texts.index(unknown[0]))}: split is {unknown[0]!r:.40}, and should be train, "
            "validation or test. If the column means something else, rename it"
        )
    if len(unknown) > 1:
        warn(
            f"the column split holds {unknown[0]!r:.40} and the like, and no train or test, so "
            "every row is trained on"
        )
    return np.array([said[text] or "train" for text in texts], object)


def _is_code(text: str) -> bool:
    """As a split's name is once a library has numbered it, or a person has shortened it."""
    return bool(re.fullmatch(r"-?\d(\.0)?|[a-z]{1,2}|true|false", text.strip(), re.IGNORECASE))
