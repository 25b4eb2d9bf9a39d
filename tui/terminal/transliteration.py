"""ASCII replacements for the symbols that an output encoding cannot represent."""

import codecs
import re
import sys

from .formatting import SPARKLINE_BARS

ERROR_HANDLER = "timelygen-transliterate"
"""The name of the codec error handler, for a stream's `errors` parameter."""
SUPERSCRIPTS = "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"
EXPONENT_PATTERN = re.compile(f"[{SUPERSCRIPTS}]+")
BRAILLE_BLANK = 0x2800
BRAILLE_UPPER_DOTS, BRAILLE_LOWER_DOTS = 0b00011011, 0b11100100

REPLACEMENTS: dict[int, str] = {
    **{
        ord(symbol): replacement
        for symbols, replacements in [
            (SPARKLINE_BARS, "_.-:=+*#"),
            (SUPERSCRIPTS, "-0123456789"),
            ("─│┤└", "-|++"),
            ("–−′’·⋅×÷⌊⌋⊂⊃∩ℕ✗◆�", "--''***/[]<>&Nx*?"),
            ("ℤ∪∖₂▫", "Z|-2o"),
            ("αβδεμτφ←", ["alpha", "beta", "delta", "epsilon", "mu", "tau", "phi", "<-"]),
            ("∞≥≤≠±√…⊆→", ["inf", ">=", "<=", "!=", "+-", "sqrt ", "...", "<=", "->"]),
        ]
        for symbol, replacement in zip(symbols, replacements, strict=True)
    },
    # The control pictures of `sanitize_text` become caret notation.
    **{0x2400 + code: f"^{chr(0x40 + code)}" for code in range(0x20)},
    **{
        BRAILLE_BLANK + dots: " '.:"[bool(dots & BRAILLE_UPPER_DOTS) + 2 * bool(dots & BRAILLE_LOWER_DOTS)]
        for dots in range(256)
    },
}


def transliterate_for_stdout(text: str) -> str:
    """Return `text` as standard output encodes it. Call this before padding: the length can change."""
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, ERROR_HANDLER).decode(encoding)


def _replace_unencodable(error: UnicodeError) -> tuple[str, int]:
    """Replace the symbols in `REPLACEMENTS`. Escape other characters, so distinct words stay distinct."""
    assert isinstance(error, UnicodeEncodeError)
    text, end = error.object, error.end
    # Latin-1 encodes the "¹" of "⁻¹" but not the "⁻"; replace the exponent as a unit.
    if exponent := EXPONENT_PATTERN.match(text, end - 1):
        end = exponent.end()
    replaced = EXPONENT_PATTERN.sub(r"^\g<0>", text[error.start : end]).translate(REPLACEMENTS)
    return replaced.encode("ascii", "backslashreplace").decode(), end


codecs.register_error(ERROR_HANDLER, _replace_unencodable)
