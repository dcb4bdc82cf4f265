"""A curriculum's state: what it has learned, with what tells whose it is."""

from dataclasses import replace
from functools import partial

import numpy as np

from dred.curriculum import identity
from dred.curriculum.assembly import Assembly, blaming_the_state
from dred.curriculum.lessons import Lessons
from dred.curriculum.states import packed, unpacked
from dred.curriculum.teachers.narrowed import Without
from dred.data.migrations import CURRICULUM_VERSION, migrate_curriculum
from dred.support.errors import DredError
from dred.support.files import check_version
from dred.support.types import State


def saved(assembly: Assembly, lessons: Lessons, solved_at: float | None) -> State:
    data, features = assembly.parts.data, assembly.parts.level_features
    state: State = packed(lessons.state_dict() | {"removed": assembly.removed})
    return state | {
        "curriculum_format": CURRICULUM_VERSION,
        "identity": _identity(assembly, solved_at, data.count),
        "levels": [data.count, data.fingerprint(data.count)],
        "probe": identity.probe(data, features, data.count),
        "has_critic": bool(lessons.teacher.needs),
    }


def resumed(
    assembly: Assembly, lessons: Lessons, solved_at: float | None, state: State
) -> tuple[Assembly, State]:
    """The assembly that goes on from a `saved` state, and what its new lessons are to load."""
    if not isinstance(state, dict) or "identity" not in state:
        raise DredError("that is not the state of a curriculum")
    check_version("that state", state.get("curriculum_format", 1), CURRICULUM_VERSION)  # type: ignore[arg-type]
    data, features, method = assembly.parts.data, assembly.parts.level_features, assembly.method
    teacher, own = lessons.teacher, partial(_identity, assembly, solved_at)
    teacher = teacher.whole if isinstance(teacher, Without) else teacher
    with blaming_the_state():
        state = migrate_curriculum(unpacked(state), data, teacher, own)
        (count, fingerprint), probed = state["levels"], state["probe"]
        identity.check_identity(state["identity"], own(count))
        identity.check_levels(count, fingerprint, data, assembly.can_grow)
        has_lost_critic = teacher.needs and not state["has_critic"]
        removed = np.union1d(assembly.removed, np.array(state.get("removed", ()), np.int64))
    if has_lost_critic and (method := method.without_critic()) == assembly.method:
        raise DredError("that is the state of a curriculum with another score")
    identity.check_probe(probed, identity.probe(data, features, count))
    return replace(assembly, method=method, removed=removed), state


def _identity(assembly: Assembly, solved_at: float | None, count: int) -> State:
    parts, shares = assembly.parts, assembly.shares
    known = identity.identity(assembly.name, parts.data, parts.level_features, solved_at, count)
    return known | ({"shares": shares.column} if shares else {})
