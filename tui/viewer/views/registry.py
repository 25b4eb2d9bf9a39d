"""The classes of the views other than the Overview. A view is imported when it is first displayed."""

from importlib import import_module

from .base import View

VIEW_CLASSES = {  # The keys are in VIEW_NAMES, and the modules are relative to this package.
    "languages": "languages.view:LanguagesView",
    "moves": "moves.view:MovesView",
    "code": "code.view:CodeView",
}


def load_view_class(name: str) -> type[View]:
    module_name, class_name = VIEW_CLASSES[name].split(":")
    view_class: type[View] = getattr(import_module(f".{module_name}", __package__), class_name)
    return view_class
