"""Braille, block and box-drawing characters as rectangles, so that they tile without any font."""

import unicodedata

CELL_WIDTH, CELL_HEIGHT = 8, 16
Rectangle = tuple[int, int, int, int]
"""The x, y, width and height within a cell."""

BRAILLE_DOTS = ((1, 1), (1, 5), (1, 9), (5, 1), (5, 5), (5, 9), (1, 13), (5, 13))
"""The position of the dot for each bit of a braille code point."""
SPECIAL_SHAPES: dict[str, list[Rectangle]] = {
    "▀": [(0, 0, 8, 8)],
    "▐": [(4, 0, 4, 16)],
    "▔": [(0, 0, 8, 2)],
    "▕": [(7, 0, 1, 16)],
    "║": [(2, 0, 1, 16), (5, 0, 1, 16)],
    "╌": [(0, 8, 3, 1), (4, 8, 3, 1)],
    "╎": [(4, 1, 1, 6), (4, 9, 1, 6)],
    "┊": [(4, y, 1, 2) for y in (1, 5, 9, 13)],
}
LINE_CHARACTERS = "─│┌┐└┘├┤┬┴┼╭╮╯╰╴╵╶╷━┃┏┓┗┛┣┫┳┻╋╸╹╺╻"


def get_rectangles(cell: str) -> list[Rectangle] | None:
    """Return the shape of the text `cell`, or None if it requires a font."""
    if len(cell) != 1:
        return None
    if "⠀" <= cell <= "⣿":
        return [(x, y, 2, 2) for bit, (x, y) in enumerate(BRAILLE_DOTS) if ord(cell) >> bit & 1]
    if "▁" <= cell <= "█":
        height = 2 * (ord(cell) - ord("▁") + 1)
        return [(0, CELL_HEIGHT - height, CELL_WIDTH, height)]
    if "▉" <= cell <= "▏":
        return [(0, 0, ord("▏") - ord(cell) + 1, CELL_HEIGHT)]
    return _get_line_rectangles(cell) if cell in LINE_CHARACTERS else SPECIAL_SHAPES.get(cell)


def _get_line_rectangles(character: str) -> list[Rectangle]:
    """Return a line from the cell's center in each direction that the Unicode name of `character` lists."""
    name = unicodedata.name(character).replace("VERTICAL", "UP DOWN").replace("HORIZONTAL", "LEFT RIGHT")
    thickness = 2 if "HEAVY" in name else 1
    x, y = 5 - thickness, 9 - thickness
    lines = {
        "LEFT": (0, y, 5, thickness),
        "RIGHT": (x, y, CELL_WIDTH - x, thickness),
        "UP": (x, 0, thickness, 9),
        "DOWN": (x, y, thickness, CELL_HEIGHT - y),
    }
    return [line for direction, line in lines.items() if direction in name.split()]
