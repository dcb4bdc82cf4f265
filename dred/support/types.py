"""Shared type aliases. `components.build` enforces their bounds on configured values."""

from typing import Annotated, Any

from annotated_types import Ge, Gt, Le, Lt
from numpy.typing import NDArray

Array = NDArray[Any]
State = dict[str, Any]
Config = dict[str, Any]
Stats = dict[str, float]

Count = Annotated[int, Ge(1), Lt(2**62)]
Natural = Annotated[int, Ge(0), Lt(2**62)]
Seed = Annotated[int, Ge(0), Lt(2**63)]
Positive = Annotated[float, Gt(0), Lt(float("inf"))]
NonNegative = Annotated[float, Ge(0), Lt(float("inf"))]
Fraction = Annotated[float, Ge(0), Le(1)]
