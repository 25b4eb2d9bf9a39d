"""A phrase that describes a built-in language."""

from timelygen.engine.common.limits import SATURATED
from timelygen.engine.families import CodedLanguage
from timelygen.engine.families.arithmetic import Progression
from timelygen.engine.families.chains import Level
from timelygen.engine.families.punctured import CofiniteLanguage
from timelygen.engine.families.regular.family import RegularLanguage
from timelygen.engine.families.sets.language import SetLanguage
from timelygen.engine.families.twin import TwinLanguage

from .set_descriptions import describe_set


def _describe_level(level: Level) -> str:
    if level.j == SATURATED:
        return f"every integer from {level.codec.least}"
    starts = ", ".join(str(level.codec.get_block_start(m)) for m in range(4))
    if level.width:
        return f"the integers s to s + {level.width:,} for each block start s ({starts}, …)"
    return f"every integer in the first {level.dense_blocks:,} blocks, and each block start ({starts}, …)"


def describe_language(language: CodedLanguage) -> str | None:
    """Return a noun phrase for `language`, or None if its class has none."""
    match language:
        case Progression(start=start, step=1):
            return f"every integer from {start:,}"
        case Progression(start=start, step=step):
            return f"the multiples of {step:,}" if start == step else f"{start:,} + {step:,}k for every k ≥ 0"
        case CofiniteLanguage(excluded=excluded):
            return "every integer from 1" + "".join(f", except {number:,}" for number in excluded)
        case Level():
            return _describe_level(language)
        case RegularLanguage():
            return f"the words over {language.codec.alphabet!r} that match this regular expression"
        case SetLanguage():
            return describe_set(language)
        case TwinLanguage(original=original, flag=flag):
            phrase = describe_language(original) or original.name
            return f"the {'odd numbers 2x + 1' if flag else 'even numbers 2x'}, where x ranges over {phrase}"
    return None
