"""The strings that `data.insert` and `data.insert_at` insert."""

from collections.abc import Iterator
from itertools import islice

from ..common.errors import InputError, LimitReached
from ..families import CodedLanguage
from .data_model import DataModel

MAX_SEARCH_COST = 500_000
"""The search for a string outside the target stops after this many consecutive numbers, or letters."""
VALIDATED_INSERT_COUNT = 4096


def iter_insert_codes(data: DataModel, target: CodedLanguage) -> Iterator[int]:
    """Yield the code of each of `data.insert_rounds`. Only inserts reveal strings outside `target`."""
    complement, listed_codes = _iter_complement(target), set()
    for t in data.insert_rounds:
        if t in data.inserts:
            listed_codes.add(data.inserts[t])
            yield data.inserts[t]
        else:
            yield next(code for code in complement if code not in listed_codes)


def validate_inserts(data: DataModel, target: CodedLanguage) -> None:
    """Raise InputError if too few strings are outside `target` for the first inserts of `data.insert_at`."""
    if data.has_infinite_noise:
        try:
            next(_iter_complement(target))
            list(islice(iter_insert_codes(data, target), VALIDATED_INSERT_COUNT))
        except LimitReached as error:
            raise InputError(str(error)) from None


def _iter_complement(target: CodedLanguage) -> Iterator[int]:
    codec, found_count, skipped_count, cost = target.codec, 0, 0, 0
    for string in codec.iter_strings():
        if not target.contains_code(code := codec.encode(string)):
            yield code
            found_count, skipped_count, cost = found_count + 1, 0, 0
            continue
        skipped_count += 1
        cost += len(string) if isinstance(string, str) else 1
        if cost >= MAX_SEARCH_COST:
            raise LimitReached(
                f"data.insert_at requires more strings outside the target {target}: found {found_count:,}, "
                f"then none among {skipped_count:,} consecutive strings"
            )
