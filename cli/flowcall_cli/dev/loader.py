"""Keeps `flowcall dev` in step with a folder."""

from functools import partial
from pathlib import Path

from flowcall.exceptions import FlowcallError
from flowcall.settings import Settings
from flowcall_cli.api_client import Api
from flowcall_cli.project.deployables import deployables, published_definition
from flowcall_cli.project.deploying import (
    Static,
    failing_paths,
    over_flows,
    read_static,
    report,
    roll_out,
    warn_of_other_flows,
)
from flowcall_cli.project.discovery import discover
from flowcall_cli.project.watching import Watcher
from flowcall_cli.views.suites import print_passed_over, print_suites


class DevLoader:
    """Loads only what was edited, so that a rollback or a draft outlives other files' saves."""

    def __init__(self, api: Api, settings: Settings, folder: Path, static: Path | None) -> None:
        self._api = api
        self._settings = settings
        self._folder = folder
        self._static_files = [static] if static else []
        self._loaded: set[tuple[Path, str]] | None = None
        self._loaded_static: Static = {}
        self.watcher = Watcher([folder, *self._static_files])

    def load(self) -> None:
        """What is broken, or fails a test, keeps its last good version."""
        try:
            self._load()
        except FlowcallError as error:
            report("BROKEN", str(error), "bold red")

    def _load(self) -> None:
        published = partial(published_definition, self._api)
        found = discover([self._folder], ignore=self._static_files, published=published)
        self.watcher.follow(found)
        files = deployables(found)
        is_first, loaded = self._loaded is None, self._loaded or set()
        if is_first:
            print_passed_over(found)
        print_suites([], found.broken)
        edited = [one for one in files if (one.path, repr(one.content)) not in loaded]
        changed = [one for one in edited if one.look(self._api)]
        for one in edited:
            if one not in changed:
                report("unchanged", one.name, "dim")
        failing = failing_paths(found, changed, self._settings)
        for one in changed:
            if one.path in failing:
                report("held", f"{one.name} stays as it was until its tests pass", "bold yellow")
        sound = [one for one in found.flows if one.path not in failing]
        static = over_flows(self._read_static(), sound)
        passing = [one for one in changed if one.path not in failing]
        warn_of_other_flows(self._api, passing, found)
        roll_out(self._api, passing, {} if static == self._loaded_static else static)
        # What a flow's tests held back may be set free by an edit to another file.
        waiting = [one for one in changed if one.path in failing and sound != found.flows]
        self._loaded = {(one.path, repr(one.content)) for one in files if one not in waiting}
        self._loaded_static = static
        if is_first and not (files or found.broken):
            report("empty", f"Nothing in {self._folder}: `flowcall init` writes an example.", "dim")

    def _read_static(self) -> Static:
        try:
            return read_static(self._static_files[0]) if self._static_files else {}
        except FlowcallError as error:
            report("BROKEN", str(error), "bold red")
            return self._loaded_static
