"""What decides a level's id."""

import numpy as np
import pandas as pd

from dred import Levels
from dred.core.levels import pad


def test_padding_changes_neither_id_nor_metrics(domain, caves):
    padded = Levels.of(pad(caves.data, (19, 30)))
    assert np.array_equal(padded.ids, caves.ids)
    assert pd.DataFrame(domain.metrics(padded)).equals(pd.DataFrame(domain.metrics(caves)))
    assert domain.format(padded) == domain.format(caves)
