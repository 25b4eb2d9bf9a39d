"""Renders figures whose text may need glyphs that the default fonts lack."""

from __future__ import annotations

import io
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.ft2font import FT2Font

NON_UNICODE_FONT_PREFIXES = ("Last Resort", "LastResort", ".LastResort", "cm", "STIXNonUnicode")
"""These fonts map code points to placeholders or to unrelated symbols."""
MAX_LISTED_CHARACTERS = 10


class MissingGlyphWarning(UserWarning):
    """No usable installed font has a glyph for a character in a figure."""


def warn_missing_glyphs(characters: set[str], file_format: str) -> None:
    if missing := sorted(characters):
        names = [f"{character} (U+{ord(character):04X})" for character in missing[:MAX_LISTED_CHARACTERS]]
        suffix = f" and {len(missing) - len(names):,} more" * (len(missing) > len(names))
        warnings.warn(
            f"no installed font that {file_format} can use has a glyph for {', '.join(names)}{suffix}; "
            "the figure shows placeholders",
            MissingGlyphWarning,
            stacklevel=4,
        )


def render_figure(figure: Figure, file_format: str, dpi: int) -> bytes:
    """Return `figure` in `file_format`, using fallback fonts. Warn once about all missing glyphs."""
    missing = _add_fallback_fonts(figure, file_format)
    warn_missing_glyphs(missing, file_format)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        if missing:
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format=file_format, dpi=dpi)
    return buffer.getvalue()


def _add_fallback_fonts(figure: Figure, file_format: str) -> set[str]:
    """Append installed font families to the text of `figure`. Return the characters that none covers."""
    from matplotlib import rcParams
    from matplotlib.font_manager import findfont, fontManager, get_font
    from matplotlib.text import Text

    texts = figure.findobj(Text)
    families = list(rcParams["font.family"])
    missing = {character for text in texts for character in text.get_text()} - {"\n"}
    for family in families:
        missing -= _get_covered_characters(get_font(findfont(family)), missing)
    for entry in sorted(fontManager.ttflist, key=lambda entry: entry.name):
        if not missing:
            break
        if entry.name.startswith(NON_UNICODE_FONT_PREFIXES) or (entry.style, entry.weight) != ("normal", 400):
            continue
        try:
            font = get_font(entry.fname)
        except (OSError, RuntimeError):  # matplotlib's font cache lists a deleted or corrupt file.
            continue
        covered = _get_covered_characters(font, missing)
        if covered and (file_format != "pdf" or _has_truetype_outlines(font)):
            families.append(entry.name)
            missing -= covered
    for text in texts:
        text.set_fontfamily(families)
    return missing


def _get_covered_characters(font: FT2Font, characters: set[str]) -> set[str]:
    return {character for character in characters if font.get_char_index(ord(character))}


def _has_truetype_outlines(font: FT2Font) -> bool:
    """Return whether a PDF can embed `font` as Type 42. A CFF font has `maxp` version 0.5."""
    table = font.get_sfnt_table("maxp")
    return table is not None and table["version"][0] == 1
