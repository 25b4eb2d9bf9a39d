"""Families with parameters, drawn from a `random.Random`."""


def draw_regex_family(rng):
    """Three nested languages, each with exponentially many words of a length."""
    alphabet = "abcd"[: rng.randint(2, 4)]
    first, last = rng.choices(alphabet, k=2)
    return {"kind": "regex", "alphabet": alphabet, "languages": [".*", f"{first}.*", f"{first}.*{last}"]}


def draw_sparse_regex_family(rng):
    """Three nested languages, each with polynomially many words of a length."""
    languages = ["a*b*c*", "a*b*", f"(a{{{rng.randint(1, 4)}}})*"]
    return {"kind": "regex", "alphabet": "abc", "languages": languages}


def draw_listed_sets(rng):
    m = rng.randint(2, 9)
    languages = ["N", f"{m}k+1 | {2 * m}k", f"{m}k - {{{3 * m}}}", f"{m}k & {{{rng.randint(40, 99)}..}}"]
    return {"kind": "sets", "languages": languages}


def draw_indexed_sets(rng):
    return {"kind": "sets", "languages": ["N"], "language": f"{{1..n}} | {rng.randint(2, 9)}k"}


def draw_progression_sets(rng):
    return {"kind": "sets", "languages": ["N"], "language": f"nk+{rng.randint(1, 9)}"}


def draw_integer_sets(rng):
    m = rng.randint(2, 9)
    return {"kind": "sets", "universe": "integers", "languages": ["Z", f"{m}Z", f"{2 * m}Z", f"{m}Z+1"]}


SET_FAMILIES = {
    "listed": draw_listed_sets,
    "indexed": draw_indexed_sets,
    "integers": draw_integer_sets,
    "progressions": draw_progression_sets,
}
