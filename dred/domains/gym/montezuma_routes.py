"""Stretches of play that lead to the tasks' starts, found by search in the emulator.

Each depends on the timing that those before it leave, and an action lasts four frames.
"""

_TO_RIGHT_LADDER = "5*9 3*1 11*1 0*6 11*1 0*6 11*1 0*6 3*4 12*1 0*6 3*3 4*1"
ROUTES = {
    "to_right_ladder": _TO_RIGHT_LADDER,
    "down_right_ladder": "5*9",
    "past_skull": "12*1 0*6 4*3 0*3 12*1 0*6 12*1 0*6 12*1 0*6 12*1 0*6 4*1",
    "to_key": "2*9 12*1 0*6",
    # The skull dies with the life that it takes, and the next life begins at the top.
    "kill_skull_and_return": (
        f"0*10 3*3 5*9 3*8 0*25 {_TO_RIGHT_LADDER} 5*9 {'12*1 0*6 ' * 5}4*4 2*9"
    ),
}
