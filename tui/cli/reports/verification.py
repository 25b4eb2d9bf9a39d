"""The output of `timelygen verify`."""

import json
from dataclasses import asdict, replace

from timelygen.engine.common.text import sanitize_text
from timelygen.replays import Trace, Verification
from timelygen.replays.verification.report import VerificationResult

from ..options import ALLOW_CODE_HINT

OUTCOME_LABELS = {"passed": "ok", "skipped": "not checked", "failed": "FAILED", "damaged": "DAMAGED"}


def add_usage_hints(verification: Verification) -> Verification:
    """Append to each message of `verification` the option or command that resolves it, if one does."""
    findings = [
        replace(result, message=result.message + _get_hint(result)) for result in verification.findings
    ]
    return replace(verification, findings=findings)


def _get_hint(result: VerificationResult) -> str:
    if result.outcome == "skipped":
        return ALLOW_CODE_HINT
    if (result.check, result.outcome) == ("checksums", "failed"):
        return "; `timelygen run --resume` completes it"
    return ""


def format_verification_json(trace: Trace, verification: Verification) -> str:
    failure = verification.first_failure
    fields = {"ok": verification.ok, "rounds": trace.rounds, "first_bad_round": failure and failure.round}
    return json.dumps(fields | asdict(verification))


def format_verification_text(trace: Trace, verification: Verification) -> str:
    rows = [(result.check, result.outcome, str(result)) for result in verification.findings]
    rows += [("", "skipped", description) for description in verification.unchecked]
    heading = f"{trace.path}: {trace.rounds:,} rounds" + (f" ({trace.status})" if trace.status else "")
    lines = [f"  {check:10} {OUTCOME_LABELS[outcome]:12} {text}" for check, outcome, text in rows]
    return "\n".join(map(sanitize_text, [heading, *lines]))
