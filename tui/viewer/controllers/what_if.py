"""The what-if menu, which derives the scenario of a fork or of a generator swap."""

import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from textual.app import App

from timelygen.engine.common.errors import InputError
from timelygen.engine.common.integers import parse_count
from timelygen.engine.scenarios import variants
from timelygen.engine.scenarios.overrides import parse_settings
from timelygen.engine.scenarios.registry import get_display_name
from timelygen.engine.scenarios.schema import Scenario, is_plugin
from timelygen.replays.recording.accepted_players import find_accepted_players

from ..dialogs import Choice, ChoiceDialog
from ..model.browser.summaries import format_option
from .tasks import TaskRunner

PLUGIN_HINT = "file.py:Name, in the working directory or beside the scenario's plug-ins"
SETTING_SEPARATOR = re.compile(r",?\s+(?=[\w.-]+=)")

Menu = dict[Choice, Callable[[], Awaitable[None]]]


@dataclass
class WhatIfMenu:
    app: App[Any]
    tasks: TaskRunner
    scenario: Scenario
    t: int
    """The first round that a fork can change."""
    open_fork: Callable[[Scenario, int], Awaitable[None]]
    open_swap: Callable[[Scenario], Awaitable[None]]

    async def prompt_change(self) -> None:
        self.tasks.show_progress("finding the players that accept this game")
        accepted = await find_accepted_players(self.scenario)
        self.tasks.show_progress("")
        await self._prompt_menu(
            "What if…",
            self._build_fork_menu(accepted["adversary"]) | self._build_swap_menu(accepted["generator"]),
        )

    async def _prompt_menu(self, heading: str, menu: Menu) -> None:
        if (index := await self.app.push_screen_wait(ChoiceDialog(heading, list(menu)))) is not None:
            await list(menu.values())[index]()

    def _build_fork_menu(self, adversaries: list[str]) -> Menu:
        prompt_text, fork_adversary = self.tasks.prompt_text, self._fork_adversary
        section = f"From round {self.t:,} on" + (": the earlier rounds stay the same" if self.t > 1 else "")
        return {
            Choice("Take the adversary's seat", "Type the reveals.", section): partial(
                fork_adversary, variants.HUMAN_KIND
            ),
            Choice("Change the seed…", "Reseed both players."): partial(
                prompt_text, "The new seed", "a whole number", self._fork_seed
            ),
            **{
                Choice(f"Hand over to {kind}", variants.describe_player("adversary", kind)): partial(
                    fork_adversary, kind
                )
                for kind in adversaries
            },
            Choice("Hand over to your adversary…", "file.py:Name"): partial(
                prompt_text, "The adversary", PLUGIN_HINT, fork_adversary
            ),
        }

    def _build_swap_menu(self, generators: list[str]) -> Menu:
        spec = self.scenario.generator
        name, options = get_display_name(spec["kind"]), variants.get_generator_options(spec)
        settings = " ".join(format_option(key, value) for key, value in options.items())
        section = "From round 1: a generator cannot continue another one's history"
        generator_menu: Menu = {
            Choice(kind, variants.describe_player("generator", kind)): partial(self._swap_kind, kind)
            for kind in generators
        }
        generator_menu[Choice("your generator…", "file.py:Name")] = partial(
            self.tasks.prompt_text, "The generator, from round 1", PLUGIN_HINT, self._swap_kind
        )
        menu: Menu = {
            Choice("Swap the generator…", "Same adversary, seed and rules.", section): partial(
                self._prompt_menu, f"Replace {name}, from round 1", generator_menu
            )
        }
        if is_plugin(spec["kind"]) or (options and spec["kind"] != variants.HUMAN_KIND):
            hint = "KEY=VALUE, with spaces between" + (f" · now {settings}" if settings else "")
            menu[Choice("Change its options…", settings or "KEY=VALUE")] = partial(
                self.tasks.prompt_text, f"The options of {name}, from round 1", hint, self._swap_options
            )
        menu[Choice("Take the generator's seat", "Type the outputs. K is hidden.")] = partial(
            self.open_fork, variants.assign_human_generator(self.scenario), 1
        )
        return menu

    async def _fork_adversary(self, text: str) -> None:
        await self.open_fork(variants.fork_scenario(self.scenario, self.t, _resolve_kind(text)), self.t)

    async def _fork_seed(self, text: str) -> None:
        seed = parse_count(text, "seed")
        await self.open_fork(variants.fork_scenario(self.scenario, self.t, seed=seed), self.t)

    async def _swap_kind(self, text: str) -> None:
        await self.open_swap(variants.swap_generator(self.scenario, {"kind": _resolve_kind(text)}))

    async def _swap_options(self, text: str) -> None:
        options = parse_settings(SETTING_SEPARATOR.split(text.strip()))
        if isinstance(options.get("blackbox"), str):
            options["blackbox"] = _resolve_kind(options["blackbox"])
        spec = variants.set_options(self.scenario.generator, options)
        await self.open_swap(variants.swap_generator(self.scenario, spec))


def _resolve_kind(text: str) -> str:
    """Return the typed kind `text`, with an absolute path if its file is in the working directory."""
    if not (kind := text.strip()):
        raise InputError("expected a built-in name or file.py:Name, got an empty string")
    return str(Path(kind).absolute()) if os.path.isfile(kind.rpartition(":")[0]) else kind  # noqa: PTH113
