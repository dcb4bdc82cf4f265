"""Maps as people paste them: plain rows, or Python's lists and tuples among other code."""

import re

from dred.domains.frozen_lake.maps import CHARACTERS, MAX_SIDE
from dred.grids.text import read_grids
from dred.support.errors import DredError
from dred.support.types import Array

_STRING = r"""b?(?:"[^"\n]*"|'[^'\n]*')"""
_CELL = r"""b?(?:"[^"\n]"|'[^'\n]')"""
_STRING_OR_COMMENT = re.compile(rf"({_STRING})|(?:#|//|^[ \t]*;).*", re.MULTILINE)
_ROW_OF_CELLS = rf"[\[(]\s*(?:{_CELL}\s*(?:,\s*)?)+[\])]"
_CELLS = re.compile(rf"[\[(]\s*(?:{_ROW_OF_CELLS}\s*(?:,\s*)?)+[\])]")
# Brackets straight after a name are an index or a call, as in MAPS["4x4"].
_ROWS = re.compile(rf"(?<![\w\])])[\[(]\s*(?:{_STRING}\s*(?:,\s*)?)+[\])]")
_CODE = re.compile(r"""\s*((import|from|def|return)\b.*|[\w.]+\s*[=(\[].*|["'\[\](){},:].*)""")
_LIKE_A_ROW = re.compile(r"(?<![\w.])[SFHG][SFHG\d]+(?!\w)|^[\W\d]*[SFHG][\W\dSFHG]*$")


def find_maps(text: str, source: str) -> list[tuple[list[int], Array]]:
    """What `read_grids` gives. Code is passed over only where it holds nothing like a row."""
    code = _STRING_OR_COMMENT.sub(lambda found: found[1] or "\0", text)
    if not re.search(_STRING, code):
        return list(read_grids(text, source, CHARACTERS, MAX_SIDE))
    commented = [line.strip() == "\0" for line in code.split("\n")]
    code, grids = code.replace("\0", ""), []
    for pattern in (_CELLS, _ROWS):
        line, position = 1, 0
        for found in pattern.finditer(code):
            line, position = line + code.count("\n", position, found.start()), found.start()
            parts = re.findall(_ROW_OF_CELLS if pattern is _CELLS else _STRING, found[0][1:])
            rows = [
                "".join(s.lstrip("b")[1:-1] for s in re.findall(_STRING, part)) for part in parts
            ]
            place = f"{source}, the list on line {line}"
            if bad := [row for row in rows if not row.strip() or re.search("[#;/]", row)]:
                raise DredError(f"{place}: {bad[0]!r:.40} is not a row of S, F, H and G")
            for lines, grid in read_grids("\n".join(rows), place, CHARACTERS, MAX_SIDE):
                grids.append(([line] * len(lines), grid))
        code = pattern.sub(lambda found: "()" + "\n" * found[0].count("\n"), code)
    bare = []
    for number, (rest, is_comment) in enumerate(zip(code.split("\n"), commented, strict=True), 1):
        is_code = _CODE.fullmatch(rest)
        if is_code and (row := _LIKE_A_ROW.search(rest)):
            raise DredError(f"{source}, line {number}: {row[0]!r:.40} is in no whole list of rows")
        bare.append(";" if is_comment else "" if is_code else rest)
    grids += read_grids("\n".join(bare), source, CHARACTERS, MAX_SIDE)
    return sorted(grids, key=lambda grid: grid[0][0])
