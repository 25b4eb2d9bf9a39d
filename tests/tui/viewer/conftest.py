import gc

import pytest

from support.scenario_factories import record_trace
from timelygen.replays import gallery


@pytest.fixture(scope="module", autouse=True)
def _reduce_garbage_collection():
    """With the default thresholds, collections take a sixth of the time of a Textual app's tests."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(50_000)
    yield
    gc.collect()  # A later test may treat the ResourceWarning of this garbage as an error.
    gc.set_threshold(*thresholds)


@pytest.fixture(scope="session")
def gallery_traces(tmp_path_factory):
    """Return the paths of three shared, read-only gallery traces of 20,000 rounds in 7 chunks, by name."""
    directory, paths = tmp_path_factory.mktemp("gallery_traces"), {}
    for name in (*gallery.DEMO_PAIR, "printed-gcg"):
        paths[name] = directory / f"{name}.tgtrace"
        record_trace(gallery.load(name, {"rounds": 20_000}), paths[name], chunk_rounds=3000).close()
    return paths


@pytest.fixture
def sbg_trace(gallery_traces):
    return gallery_traces["sparse-hallucination"]


@pytest.fixture
def trace_pair(gallery_traces):
    return [gallery_traces[name] for name in gallery.DEMO_PAIR]
