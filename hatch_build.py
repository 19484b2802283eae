"""Put the pipeline files, which exist once in the repository, into the wheel for `controlarm init`."""

import runpy
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class PipelineFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        template = runpy.run_path(str(Path(self.root, "src/controlarm/cli/shipped.py")))
        for name, path in template["template_files"](Path(self.root)).items():
            build_data["force_include"][str(path)] = f"controlarm/{template['IN_WHEEL']}/{name}"
