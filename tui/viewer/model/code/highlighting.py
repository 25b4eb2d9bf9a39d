"""Splits Python source into spans with the names of palette styles."""

from functools import lru_cache

from pygments.lexers.python import PythonLexer
from pygments.token import Token

MAX_HIGHLIGHTED_LENGTH = 300_000
TOKEN_STYLES = [  # The first entry that contains a token's type applies.
    (Token.Comment, "dim"),
    (Token.String.Doc, "dim"),
    (Token.String, "string"),
    (Token.Number, "number"),
    (Token.Keyword.Constant, "number"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.Name.Builtin.Pseudo, "dim"),
    (Token.Name.Builtin, "function"),
    (Token.Name.Function, "function"),
    (Token.Name.Class, "function"),
    (Token.Name.Decorator, "function"),
]


@lru_cache(maxsize=32)
def highlight_source(lines: tuple[str, ...]) -> list[list[tuple[str, str]]]:
    """Return the text and the style name of each span of each of `lines`."""
    source = "\n".join(lines) + "\n"
    if len(source) > MAX_HIGHLIGHTED_LENGTH:
        return [[(line, "text")] for line in lines]
    result: list[list[tuple[str, str]]] = [[]]
    for offset, token_type, text in PythonLexer().get_tokens_unprocessed(source):
        style_name = next((name for parent, name in TOKEN_STYLES if token_type in parent), "text")
        if token_type is Token.Name and source.startswith("(", offset + len(text)):
            style_name = "function"
        first, *others = text.split("\n")
        result[-1].append((first, style_name))
        result += [[(part, style_name)] for part in others]
    return result[: len(lines)]
