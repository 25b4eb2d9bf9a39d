"""Languages and the families that enumerate them."""

from .family import CodedFamily, Family
from .language import CodedLanguage, FamilyError, Language
from .levels import ChainLevels
from .samples import ExplicitSample, LevelSample, Sample

__all__ = [
    "ChainLevels",
    "CodedFamily",
    "CodedLanguage",
    "ExplicitSample",
    "Family",
    "FamilyError",
    "Language",
    "LevelSample",
    "Sample",
]
