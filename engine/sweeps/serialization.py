"""Serializes a scenario for worker processes, and computes a fingerprint that is stable across processes."""

import hashlib
import io
import json
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import CodeType
from typing import Any

import cloudpickle

from ..common.errors import InputError
from ..plugins.dependencies import is_importable
from ..plugins.file_tracking import FileDigests
from ..plugins.tracebacks import format_exception
from ..plugins.user_code import is_user_path
from ..scenarios.schema import Scenario
from .task import VERSION


def serialize_scenario(scenario: Scenario) -> bytes:
    try:
        with _pickle_unimportable_classes_by_value(scenario):
            return cloudpickle.dumps(scenario)  # type: ignore[no-any-return]
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"cannot serialize the scenario for a worker process: {format_exception(error)}"
        ) from None


def compute_game_fingerprint(scenario: Scenario, files: FileDigests) -> str:
    """Return a hash of the version, the contents of `files`, and `scenario` without its seed and metadata."""
    table = scenario.strip_metadata().replace(folder=".", seed=0).to_table()
    object_digests: list[str] = []
    with _pickle_unimportable_classes_by_value(scenario):
        json.dumps(
            scenario.list_specs(),
            skipkeys=True,
            default=lambda value: object_digests.append(_hash_object(value)),
        )
    digests = sorted([*object_digests, *filter(None, files.values())])
    text = json.dumps([VERSION, table, digests], sort_keys=True, default=repr)
    # The prefix prevents a spreadsheet from parsing 123e45… as a number.
    return f"g{hashlib.sha256(text.encode()).hexdigest()[:12]}"


@contextmanager
def _pickle_unimportable_classes_by_value(scenario: Scenario) -> Iterator[None]:
    """Treat the classes of `scenario` from modules that a worker cannot import like those of `__main__`."""
    kinds = (spec["kind"] for spec in scenario.list_specs())
    module_names = {base.__module__ for kind in kinds if isinstance(kind, type) for base in kind.__mro__}
    with ExitStack() as registrations:
        for name in module_names - {"__main__", *cloudpickle.list_registry_pickle_by_value()}:
            filename = getattr(sys.modules.get(name), "__file__", None)
            if filename and is_user_path(filename) and not is_importable(module := sys.modules[name]):
                cloudpickle.register_pickle_by_value(module)
                registrations.callback(cloudpickle.unregister_pickle_by_value, module)
        yield


def _hash_object(value: object) -> str:
    """Return a hash of `value`. For a class without a module file, include its code and its globals."""
    _CanonicalPickler(buffer := io.BytesIO()).dump(value)
    return hashlib.sha256(buffer.getvalue()).hexdigest()


class _CanonicalPickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Omits source locations, class identifiers, set order and string identity. The output is only hashed."""

    def persistent_id(self, value: object) -> bytes | None:
        if type(value) in (set, frozenset):
            return ascii(sorted(map(_hash_object, value))).encode()  # type: ignore[call-overload]
        return ascii(value).encode() if type(value) is str else None

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, CodeType):
            return list, ([value.co_code, value.co_consts, value.co_names, value.co_varnames],)
        reduction = super().reducer_override(value)
        if isinstance(value, type) and reduction is not NotImplemented:
            return list, ([value.__qualname__, value.__bases__],), *reduction[2:]
        return reduction
