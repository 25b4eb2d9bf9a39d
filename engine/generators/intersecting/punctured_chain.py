"""The intersecting chain of `punctured`, in amortized constant time per round."""

from array import array

from ...families import CodedFamily, CodedLanguage
from ...families.arithmetic import Progression
from ...families.punctured import CofiniteLanguage, Punctured
from ...families.twin import TwinFamily, TwinLanguage
from ..critical_chain import IntersectingChain, Link


def is_punctured(family: CodedFamily) -> bool:
    return isinstance(family.original if isinstance(family, TwinFamily) else family, Punctured)


class PuncturedChain(IntersectingChain):
    """Stores only the last link, because each unrevealed number in scope adds one.

    If the last link excludes x, each smaller number is either excluded or revealed. Its unused strings are
    therefore those of the tail x + 1, x + 2, …, which represents it.
    """

    def __init__(self, family: CodedFamily) -> None:
        super().__init__(family)
        self._positions = array("q")  # of the links; a refuted one is removed when it becomes the last

    def narrow_link(self, last: CodedLanguage, language: CodedLanguage) -> CodedLanguage:
        return self._create_tail(language)

    def _create_tail(self, language: CodedLanguage) -> CodedLanguage:
        if isinstance(language, TwinLanguage):
            assert isinstance(self.family, TwinFamily)
            return TwinLanguage(self.family, self._create_tail(language.original), language.flag)
        assert isinstance(language, CofiniteLanguage)
        if not language.excluded:
            return language
        (excluded,) = language.excluded
        return Progression(language.codec, excluded + 1, 1, f"ℕ−{{unrevealed ≤ {excluded}}}")

    def append_link(self, link: Link) -> None:
        self._positions.append(link.position)
        self.links.clear()
        super().append_link(link)

    def add_reveal(self, code: int) -> Link | None:
        self.sample.add_codes([code])
        positions = self._positions
        if not positions or self.is_consistent(positions[-1]):
            return None
        refuted, self.has_changed = self.links.pop(), True
        while positions and not self.is_consistent(positions[-1]):
            positions.pop()
        if positions:
            language = self.family[position := positions[-1]]
            self.links.append(Link(position, position, self._create_tail(language), language.name))
        return refuted
