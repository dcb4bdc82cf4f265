import pytest

from dred import DredError
from dred.data.splits import split_column, split_named

NAMES = {
    "train": "train Training TRAIN train_sft auxiliary_train trainset TrainLevels train-01",
    "validation": "val valid Validation dev eval evaluation validation_matched devset minival",
    "test": "test Test. testing testset TestLevels gsm8k_test test2 testmini test-dev devtest "
    "heldout held-out HoldOut train_holdout unseen valid_unseen",
    None: "levels latest contest medieval valley devil terrain restrained 001",
}


def splits_of(labels, place):
    return split_column({"split": labels}, len(labels), place)


@pytest.mark.parametrize("split", NAMES)
def test_a_name_says_its_split(split):
    names = NAMES[split].split()
    assert {name: split_named(name) for name in names} == dict.fromkeys(names, split)


@pytest.mark.parametrize("name", ["trainval", "train_test", "TrainAndEval", "not_train"])
def test_a_name_that_says_two_things_is_refused(name):
    with pytest.raises(DredError, match=f"row 1: the split '{name}' may be for training or held"):
        splits_of(["train", name], "row {}".format)


@pytest.mark.parametrize(
    ("labels", "splits"),
    [
        (["Train", " dev", "gsm8k_test"], ["train", "validation", "test"]),
        (["", None, "test"], ["train", "train", "test"]),
        (["main", "main"], ["train", "train"]),
    ],
)
def test_a_column_of_labels(labels, splits, capsys):
    assert splits_of(labels, str).tolist() == splits
    assert not capsys.readouterr().err


@pytest.mark.parametrize(
    ("labels", "row"),
    [
        (["train", "extra"], 1),
        (["", "x"], 1),
        (["train", "test", ""], 2),
        ([0, 0, 1], 0),
        (["tr", "te"], 0),
        (["seen", "novel"], 0),
    ],
)
def test_a_doubtful_label_is_refused(labels, row):
    with pytest.raises(DredError, match=f"row {row}: split is .* should be train, validation or"):
        splits_of(labels, "row {}".format)
