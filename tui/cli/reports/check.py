"""The text and JSON reports of `timelygen check`."""

import json
import shlex
import textwrap
from collections import Counter

from timelygen.engine.checks.result import CheckResult
from timelygen.engine.checks.runner import BASELINE_GENERATORS
from timelygen.engine.checks.suite import SEARCH_NAME
from timelygen.engine.common.text import sanitize_text
from timelygen.replays.results.check_failures import SavedFailure

from ...terminal.formatting import format_ratio

HEADING_WIDTH = 80
JSON_FIELDS = (
    *("outcome", "cause", "reason", "round", "guarantee", "rounds", "hallucinations", "mu", "peers"),
    *("last_hallucination", "explanation"),
)


def format_check_json(generator: str, results: dict[str, CheckResult], saved: dict[str, SavedFailure]) -> str:
    games = [
        {"game": name}
        | {key: getattr(result, key) for key in JSON_FIELDS}
        | ({"round": saved[name].round} if name in saved else {})
        | {"scenario": str(saved[name].scenario_path) if name in saved else None}
        | {"traces": list(map(str, saved[name].trace_paths)) if name in saved else []}
        for name, result in results.items()
    ]
    failure_count = sum(result.outcome == "fail" for result in results.values())
    return json.dumps({"generator": generator, "failures": failure_count, "games": games})


def format_check_text(generator: str, results: dict[str, CheckResult], saved: dict[str, SavedFailure]) -> str:
    guarantee = next((result.guarantee for result in results.values() if result.guarantee), "unknown")
    lines = [sanitize_text(f"{generator}, guarantee: {guarantee}")]
    if list(results) != [SEARCH_NAME]:
        lines += ["", *_format_table(results)]
    lines += _format_reasons(results, saved)
    counts = Counter(result.outcome for result in results.values())
    totals = ", ".join(f"{count} {outcome}" for outcome, count in counts.most_common())
    lines += ["", f"{totals}. A finite run is evidence, not proof."]
    if saved:
        directory = next(iter(saved.values())).scenario_path.parent
        lines.append(f"The games with evidence against it are kept in {sanitize_text(directory)}.")
    return "\n".join(lines)


def _format_table(results: dict[str, CheckResult]) -> list[str]:
    rows: list[tuple[str, ...]] = [("game", "outcome", "rounds", "halluc.", "μ", *BASELINE_GENERATORS)]
    for name, result in results.items():
        densities = map(format_ratio, (result.mu, *map(result.peers.get, BASELINE_GENERATORS)))
        cells = result.outcome.replace("fail", "FAIL"), f"{result.rounds:,}", f"{result.hallucinations:,}"
        rows.append((name, *cells, *(() if name == SEARCH_NAME else densities)))
    return [
        f"{name:22}{outcome:13}" + " ".join(f"{cell:>7}" for cell in cells) for name, outcome, *cells in rows
    ]


def _format_reasons(results: dict[str, CheckResult], saved: dict[str, SavedFailure]) -> list[str]:
    """Return one paragraph per distinct outcome and reason, with the failures and then the search last."""
    groups: dict[tuple[bool, bool, str, str], list[str]] = {}
    for name, result in results.items():
        if result.reason:
            is_explained = name == SEARCH_NAME and bool(result.explanation)
            key = result.outcome == "fail", is_explained, result.outcome, result.reason
            groups.setdefault(key, []).append(name)
    lines = []
    for (_, is_explained, outcome, reason), names in sorted(groups.items(), key=lambda item: item[0][:2]):
        heading = f"{outcome.replace('fail', 'FAIL')} {', '.join(names)}"
        details = [
            *(results[SEARCH_NAME].explanation if is_explained else ()),
            reason if len(names) == 1 else f"in each of these {len(names)} games: {reason}",
            *(
                shlex.join(_build_replay_command(results[name], saved[name]))
                for name in names
                if name in saved
            ),
        ]
        lines += ["", textwrap.fill(heading, HEADING_WIDTH, subsequent_indent="    ", break_on_hyphens=False)]
        lines += [f"  {sanitize_text(detail)}" for detail in details]
    return lines


def _build_replay_command(result: CheckResult, saved: SavedFailure) -> list[str]:
    if not saved.trace_paths:
        return ["timelygen", "run", str(saved.scenario_path)]
    round_option = [] if result.cause == "fault" else ["--at", str(saved.round)]
    return ["timelygen", "play", *map(str, saved.trace_paths), *round_option]
