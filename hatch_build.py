"""Enables notebooks/study/jupyter_autosave.py in an editable install. The wheel is unaffected."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class JupyterConfigHook(BuildHookInterface):
    """Installs the extension's config file into the environment."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        """Add the file to `build_data` if `version` is "editable"."""
        if version == "editable":
            target = "etc/jupyter/jupyter_server_config.d/rewardlab.json"
            build_data["shared_data"]["notebooks/study/jupyter_autosave.json"] = target
