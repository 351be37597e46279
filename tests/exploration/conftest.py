import subprocess
import sys
import time
from pathlib import Path

import pytest

from visuomotor.protocols.runner import registry

PLUGIN = Path(__file__).with_name("toy_plugin.py")


@pytest.fixture(autouse=True)
def plugin(monkeypatch):
    monkeypatch.setattr(registry, "_PROTOCOLS", dict(registry._PROTOCOLS))
    registry.load_plugins([PLUGIN])
    return PLUGIN


@pytest.fixture
def tally(tmp_path, monkeypatch):
    """Gives the process and its parent for each run of `ishigami` so far."""
    path = tmp_path / "tally"
    path.touch()
    monkeypatch.setenv("TOY_TALLY", str(path))
    return lambda: [tuple(map(int, line.split())) for line in path.read_text().splitlines()]


@pytest.fixture
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    return wait


@pytest.fixture
def start():
    """Starts Python with these arguments, and ends it with the test."""
    started = []

    def python(*arguments, **options):
        started.append(subprocess.Popen([sys.executable, *map(str, arguments)], **options))
        return started[-1]

    yield python
    for process in started:
        process.kill()
        process.wait()
