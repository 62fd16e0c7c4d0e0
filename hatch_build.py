"""Put the workflow inside the wheel, where `pipeline/layout.py` looks for it."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

BUNDLED = (
    *("Snakefile", "config.yaml", "configs/*.yaml", "envs/*.yaml", "profiles/*/*"),
    *("workflow/report/*", "workflow/rules/*", "workflow/schemas/*", "workflow/scripts/*.py"),
)


class BundleHook(BuildHookInterface):
    """Bundles the workflow, except in an editable install, which runs the checkout's own."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Name the files."""
        for pattern in BUNDLED if version == "standard" else ():
            for path in Path(self.root).glob(pattern):
                name = path.relative_to(self.root).as_posix()
                build_data["force_include"][str(path)] = f"integrated_reliability/bundle/{name}"
