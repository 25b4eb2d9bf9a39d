"""The paper's results as experiments. Each is a sweep with criteria that evaluate its rows."""

from ..common.errors import make_unknown_name_error
from .density import TimelyStudy, UpperStudy
from .golden_ratio import GoldenStudy
from .impossibility import BarrierStudy, CollapseStudy, LinearStudy
from .robustness import ContaminationStudy, PartialStudy
from .study import Study

STUDIES: dict[str, Study] = {
    "collapse": CollapseStudy(),
    "linear": LinearStudy(),
    "barrier": BarrierStudy(),
    "timely": TimelyStudy(),
    "upper": UpperStudy(),
    "partial": PartialStudy(),
    "contamination": ContaminationStudy(),
    "golden": GoldenStudy(),
}


def find_study(name: str) -> Study:
    if (study := STUDIES.get(name.strip().lower())) is None:
        raise make_unknown_name_error("study", name, STUDIES)
    return study
