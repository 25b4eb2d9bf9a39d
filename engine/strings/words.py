"""The codec for words over an alphabet."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import count, islice, product
from typing import Any

from ..common.errors import InputError, LimitReached
from ..common.limits import MAX_WORD_LENGTH
from .codec import PACKED_FLAG, InvalidStringError, StringCodec, decompress_text, format_value

MAX_INLINE_LENGTH = 60
MAX_BLOCK_SIZE = 256


def check_word_length(length: int) -> None:
    if length > MAX_WORD_LENGTH:
        raise LimitReached(f"the game reached a word of more than {MAX_WORD_LENGTH:,} letters")


class WordCodec(StringCodec):
    """Words in shortlex order over `alphabet`. The code of a short word is its index in that order.

    The codes below `block_limit` form blocks: `divmod(code - block_origin, block_size)` is the code of a
    prefix, and the index of the last `suffix_length` letters. Shorter words are at the end of block −1.
    """

    def __init__(self, alphabet: str) -> None:
        super().__init__()
        if not alphabet or len(set(alphabet)) < len(alphabet):
            raise InputError(f"alphabet must have one or more distinct letters, got {format_value(alphabet)}")
        self.alphabet = alphabet = str(alphabet)
        self._digits = {letter: digit for digit, letter in enumerate(alphabet, 1)}
        self._deletion_table = dict.fromkeys(map(ord, alphabet))
        self._sort_table = {ord(letter): digit for letter, digit in self._digits.items()}
        self._encode_cached = lru_cache(maxsize=64)(self._encode_word)
        self._decode_cached = lru_cache(maxsize=64)(self._decode_word)
        radix, self.suffix_length = len(alphabet), 1
        while 1 < radix ** (self.suffix_length + 1) <= MAX_BLOCK_SIZE:
            self.suffix_length += 1
        self.block_size: int = radix**self.suffix_length
        self.block_origin: int = sum(radix**length for length in range(self.suffix_length))
        inline_limit = PACKED_FLAG if radix > 1 else MAX_INLINE_LENGTH + 1
        self.block_limit = self.get_block_start((inline_limit - self.block_origin) // self.block_size)

    def get_block_start(self, prefix: int) -> int:
        return self.block_origin + prefix * self.block_size

    @cached_property
    def _first_words(self) -> list[str]:
        """The words of at most `suffix_length` letters, indexed by code."""
        return list(islice(self.iter_strings(), self.get_block_start(1)))

    def get_description(self) -> dict[str, Any]:
        return {"kind": "words", "alphabet": self.alphabet}

    def iter_strings(self) -> Iterator[str]:
        for length in count():
            yield from map("".join, product(self.alphabet, repeat=length))

    def get_sort_key(self, string: str) -> tuple[int, str]:
        return len(string), string.translate(self._sort_table)

    def encode(self, string: object) -> int:
        if not isinstance(string, str):
            raise InvalidStringError(string, f"a word over {self.alphabet!r}")
        return self._encode_cached(string)

    def _encode_word(self, word: str) -> int:
        if word.translate(self._deletion_table):
            raise InvalidStringError(word, f"a word over {self.alphabet!r}")
        check_word_length(len(word))
        if len(word) <= MAX_INLINE_LENGTH:
            code = 0
            for letter in word:
                code = code * len(self.alphabet) + self._digits[letter]
            if code < PACKED_FLAG:
                return code
        return self._intern_text(word)

    def decode(self, code: int) -> str:
        if not self.block_origin <= code < self.block_limit:
            return self._decode_cached(code)
        prefix = (code - self.block_origin) // self.block_size
        return self._decode_cached(prefix) + self._first_words[code - prefix * self.block_size]

    def _decode_word(self, code: int) -> str:
        if code >= PACKED_FLAG:
            return decompress_text(self.table[code])
        letters: list[str] = []
        while code and len(letters) < MAX_INLINE_LENGTH:
            code, digit = divmod(code - 1, len(self.alphabet))
            letters.append(self.alphabet[digit])
        return "".join(reversed(letters))

    def parse_string(self, text: str) -> str:
        padding = "".join(filter(str.isspace, set(text).difference(self.alphabet)))
        text = text.strip(padding) or text  # whitespace that is a letter belongs to the word
        return "" if text == "ε" and "ε" not in self.alphabet else text
