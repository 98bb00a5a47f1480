"""Bundles the JavaScript when a wheel is built, so that an installed flowcall needs no Node."""

import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

NODE_PROJECTS = ("sandbox_helpers", "api/flowcall_api/console")


class BundleHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        npm = shutil.which("npm")
        if npm is None:
            raise RuntimeError(
                "Building flowcall from source needs Node 20 or later, with npm on PATH."
            )
        for project in NODE_PROJECTS:
            folder = Path(self.root, project)
            if not (folder / "node_modules").exists():
                subprocess.run([npm, "ci", "--include=dev"], cwd=folder, check=True)
            subprocess.run([npm, "run", "--silent", "build"], cwd=folder, check=True)
