import logging

import pytest
from support.fake_label_studio import LoopHarness


@pytest.fixture
def loop(tmp_path):
    return LoopHarness(tmp_path / "home", pool_size=6)


@pytest.fixture
def log(caplog, monkeypatch):
    """The package's log, which an earlier CLI test may have detached from the root logger."""
    monkeypatch.setattr(logging.getLogger("pa_labelstudio"), "propagate", True)
    caplog.set_level(logging.INFO, "pa_labelstudio")
    return caplog
