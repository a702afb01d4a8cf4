from importlib import import_module

import pytest


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty project, as a DVC stage sees it."""
    (tmp_path / "params.yaml").write_text("{}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DVC_STAGE", "test")
    return tmp_path


@pytest.fixture
def shown(monkeypatch):
    """The outputs that a notebook would display, each a MIME bundle with its `metadata`."""
    outputs = []

    def display(bundle, metadata, raw):
        outputs.append({**bundle, "metadata": metadata or {}})

    monkeypatch.setattr(import_module("rewardlab.report.publish"), "display", display)
    return outputs
