"""The generator of Charikar and Pabbaraju."""

from ...families import CodedFamily
from ..critical_chain import CriticalChain, IntersectingChain
from ..km import KM
from .punctured_chain import PuncturedChain, is_punctured


class Intersection(KM):
    """After Charikar and Pabbaraju (arXiv:2411.15364): `km` over intersections of languages.

    Each consistent language up to position t narrows the focus, unless the result would be finite.

    Proved: let z be the position of K, and m the size of the largest finite intersection of K with earlier
    languages. It does not hallucinate once t ≥ z and more than m distinct strings are revealed. It promises
    no density. The definition is read from GenLimit's Lean code, not from the paper.
    """

    covers = ("total", "partial")

    def create_chain(self, family: CodedFamily) -> CriticalChain:
        return PuncturedChain(family) if is_punctured(family) else IntersectingChain(family)
