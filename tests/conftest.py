import gc

import pytest


@pytest.fixture(autouse=True)
def _use_temporary_directory(tmp_path, monkeypatch):
    """Run every test in an empty working directory, without the variables that change the output."""
    monkeypatch.chdir(tmp_path)
    # Without cached bytecode, each of the hundreds of subprocesses compiles timelygen again.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    for name in ("NO_COLOR", "TEXTUAL_THEME", "PYTHONBREAKPOINT"):
        monkeypatch.delenv(name, raising=False)


def pytest_collection_finish():
    """Exclude the imported libraries from garbage collection, which would traverse them again and again."""
    gc.freeze()
