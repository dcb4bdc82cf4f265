"""The screen and keys of `dred play`."""

import curses
import sys
from contextlib import suppress
from textwrap import wrap

from dred.cli.game import Board
from dred.support.errors import DredError

_ARROWS = {
    curses.KEY_LEFT: ("left", 0, -1),
    curses.KEY_RIGHT: ("right", 0, 1),
    curses.KEY_UP: ("up", -1, 0),
    curses.KEY_DOWN: ("down", 1, 0),
}
_HANDS = {"p": "pickup", "d": "drop", "t": "toggle"}
_COLOURS = {
    "G": curses.COLOR_YELLOW,
    "LH": curses.COLOR_RED,
    "m": curses.COLOR_GREEN,
    "KDd/S": curses.COLOR_CYAN,
}
_FRAME_MS = 120


def run_in_terminal(board: Board) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise DredError("dred play needs a terminal: to film an agent, use `dred eval gif=...`")
    try:
        curses.wrapper(lambda window: Screen(window, board).run())
    except curses.error as error:
        raise DredError(f"cannot draw in this terminal ({error}): check TERM") from error


class Screen:
    """`cursor` is the cell being edited, or None in play. `pending` are an agent's next actions."""

    def __init__(self, window: curses.window, board: Board):
        self.window, self.board = window, board
        self.cursor: tuple[int, int] | None = None
        self.pending: list[int] = []
        self.leaving = False
        self.colours: dict[str, int] = {}

    def run(self) -> None:
        with suppress(curses.error):  # a terminal without colours, or with a fixed cursor
            curses.use_default_colors()
            for pair, (tiles, colour) in enumerate(_COLOURS.items(), 1):
                curses.init_pair(pair, colour, -1)
                self.colours |= dict.fromkeys(tiles, curses.color_pair(pair) | curses.A_BOLD)
            curses.curs_set(0)
        while True:
            self.draw()
            self.window.timeout(_FRAME_MS if self.pending else -1)
            if not self.press(self.window.getch()):
                return

    def press(self, key: int) -> bool:
        """False to quit. A key of -1 is a tick of the clock."""
        board, letter = self.board, chr(key) if 0 <= key < 128 else ""
        if key == -1 and self.pending:
            board.step(self.pending.pop(0))
            return True
        if letter == "q" or key == -1:
            self.leaving, gone = True, self.leaving or not board.unsaved
            board.note = "There are unsaved edits: w saves them, and q again quits."
            return not gone
        self.pending, self.leaving = [], False
        try:
            if letter == "w":
                board.save()
            elif self.cursor:
                self._edit(key, letter, *self.cursor)
            else:
                self._play(key, letter)
        except DredError as error:
            board.note = str(error)
        return True

    def _play(self, key: int, letter: str) -> None:
        board = self.board
        move = _ARROWS[key][0] if key in _ARROWS else _HANDS.get(letter)
        move = "forward" if move == "up" and move not in board.moves else move
        if move in board.moves:
            board.step(board.moves.index(move))
        elif letter in ("r", "n", "b"):
            board.open(board.position + {"r": 0, "n": 1, "b": -1}[letter])
        elif letter == "a":
            self.pending = board.agents_actions()
        elif letter == "e":
            self.cursor, board.note = board.picture()[1], ""

    def _edit(self, key: int, letter: str, y: int, x: int) -> None:
        board = self.board
        tiles = {tile.lower(): tile for tile in board.tiles}
        if key in _ARROWS:
            _, down, right = _ARROWS[key]
            self.cursor = (y + down) % len(board.rows), (x + right) % len(board.rows[0])
        elif letter.lower() in tiles:
            board.put(y, x, tiles[letter.lower()])
        elif letter == "e":
            board.restart()
            self.cursor = None

    def _help(self) -> str:
        board = self.board
        if self.cursor:
            tiles = " ".join(board.tiles)
            return f"arrows: cursor | {tiles}: put that tile | e: play | w: save | q: quit"
        moves = "move" if "up" in board.moves else "turn, and up steps ahead"
        hands = " | p: pick up | d: drop | t: toggle" * ("pickup" in board.moves)
        return (
            f"arrows: {moves}{hands} | a: watch {board.agent.name} | r: restart | n, b: next, back "
            "| e: edit | w: save | q: quit"
        )

    def draw(self) -> None:
        """A level larger than the window scrolls with the player or the cursor."""
        board, (height, width) = self.board, self.window.getmaxyx()
        rows, (y, x) = (board.rows, self.cursor) if self.cursor else board.picture()
        doing = "editing" if self.cursor else f"step {board.steps}"
        title = f"{doing} | level {board.position} of 0-{len(board.levels) - 1} in {board.source}"
        footer = [
            *(wrap(board.note, max(width - 1, 1)) or [""]),
            *wrap(self._help(), max(width - 1, 1)),
        ]
        tall, wide = max(height - len(footer) - 2, 1), max((width - 1) // 2, 1)
        top = max(0, min(y - tall // 2, len(rows) - tall))
        left = max(0, min(x - wide // 2, len(rows[0]) - wide))
        self.window.erase()
        with suppress(curses.error):  # what does not fit the window is left out
            self.window.addnstr(0, 0, title, width - 1, curses.A_BOLD)
            for v, row in enumerate(rows[top : top + tall]):
                for u, tile in enumerate(row[left : left + wide]):
                    here = curses.A_REVERSE * ((top + v, left + u) == (y, x))
                    self.window.addstr(v + 1, 2 * u, tile, self.colours.get(tile, 0) | here)
            for line, text in enumerate(footer, min(tall, len(rows)) + 2):
                self.window.addstr(line, 0, text)
