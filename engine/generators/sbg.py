"""Algorithm 1 of the paper."""

from typing import Any

from ..players.base import DATA_MODELS, Generator, Guarantee
from ..players.turn import Turn, get_generator_state
from ..profiles.profile import Profile
from ..profiles.schedule import Schedule, has_linear_deadline
from ..records import state_keys
from ..strings import String
from .patient import Patient

DEFAULT_BLACKBOXES = {
    "total": "patient",
    "partial": "patient-partial",
    "noisy": "patient-noisy",
    "infinite-noise": "threshold",
}
DEFAULT_BOOST = 10


class SBG(Generator):
    """Algorithm 1: timely density 1/2, at a vanishing hallucination rate (Theorem 3).

    In epoch m it speculates with probability δ_m = min(1, boost·C(m) / (D(m) − D(m−1))), on a language
    drawn from the first C(m). Otherwise it outputs the proposal of its black box.

    `blackbox` is any generator, and determines the data that the guarantee covers; the default is the
    patient generator for the scenario's data, or `threshold` for infinite noise. `boost` and `candidates`,
    which sets C(m), are formulas in m. `dilate` selects Lemma 2's slower profile.
    """

    guarantee: Guarantee = "vanishing"
    covers: tuple[str, ...] = DATA_MODELS
    timely_density: float | None = 0.5

    def __init__(
        self,
        blackbox: Any = None,
        boost: str | float = DEFAULT_BOOST,
        candidates: str | float | None = None,
        dilate: bool = False,
    ) -> None:
        self.blackbox, self.boost, self.candidates, self.dilate = blackbox, boost, candidates, dilate

    def create_schedule(self, profile: Profile) -> Schedule:
        return Schedule(
            profile.make_dilated_profile() if self.dilate else profile, self.boost, self.candidates
        )

    def start(self, turn: Turn) -> None:
        self._state = get_generator_state(turn)
        profile = self._state.profile
        self.schedule, self.rates_valid_until = self.create_schedule(profile), 0
        self.box = turn.blackbox(self.blackbox or DEFAULT_BLACKBOXES[turn.data_model])
        self.covers = self.box.generator.covers
        has_constant_delta = has_linear_deadline(profile) and not isinstance(self.boost, str)  # Theorem 2
        if self.box.generator.guarantee == "none" or has_constant_delta:
            self.guarantee = "none"
        if not self._meets_density_hypotheses(profile):
            self.timely_density = None

    def _meets_density_hypotheses(self, profile: Profile) -> bool:
        """Return whether the black box has density 1/2, and the schedule is at least that of Theorem 3."""
        exponents = profile.get_exponents()
        is_over_budget = exponents and exponents[1] >= 1 - 1 / exponents[0]  # C(m) does not grow
        return (
            isinstance(self.box.generator, Patient)
            and self.box.generator.has_superlinear_hold_time()
            and not has_linear_deadline(profile)
            and not is_over_budget
            and self.candidates is None
            and not isinstance(self.boost, str)
            and self.boost >= DEFAULT_BOOST
        )

    def step(self, turn: Turn) -> String:
        candidates, delta = self.rates(turn)
        coin, draw = turn.coin_and_draw()
        if coin < delta:
            return turn.speculate(1 + int(draw * candidates))
        proposal = self.box.propose()
        return turn.substitute(1 + int(draw * candidates)) if turn.is_used(proposal) else proposal

    def rates(self, turn: Turn) -> tuple[int, float]:
        """Return C(m) and δ_m for the epoch m of `turn.round`."""
        if self._state.round > self.rates_valid_until:
            m = self.schedule.deadline.get_epoch(turn.round)
            candidates, delta, self.rates_valid_until = self.schedule.get_rates(m)
            self._rates = min(candidates, turn.family.size or candidates), delta
            turn.state(**{state_keys.CANDIDATES: self._rates[0], state_keys.DELTA: delta})
        return self._rates
