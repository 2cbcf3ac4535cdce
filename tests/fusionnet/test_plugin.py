"""The pytest plugin, as a user's own project would have it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.recorded import cli

PAGE = Path(__file__).parents[2] / "docs/testing.md"
GUARD = """
import socket, sys

def pytest_sessionstart():
    socket.socket.connect = socket.socket.bind = None

def pytest_sessionfinish(session):
    session.exitstatus |= "torch" in sys.modules
"""


def test_the_example_in_the_docs_passes_with_no_network_and_no_torch(taught, tmp_path):
    cli(
        "trim",
        taught / "later.mcap",
        "--start",
        13,
        "--end",
        18,
        "--shrink",
        "--out",
        tmp_path / "tests/dance.mcap",
    )
    (tmp_path / "conftest.py").write_text(GUARD)
    (tmp_path / "tests/test_work.py").write_text(
        re.search(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]
    )
    assert "2 passed" in subprocess.check_output([sys.executable, "-m", "pytest"], cwd=tmp_path, text=True)


@pytest.mark.parametrize(
    ("check", "cause"),
    [
        (
            lambda run: run.assert_state("Active", at=2.5),
            "expected Active at 2.5 ± 0 s, but the states were: Idle at",
        ),
        (lambda run: run.assert_state("Active", at=60), "no reading at 60 s"),
        (lambda run: run.assert_changes("Idle"), "expected Idle, but"),
        (
            lambda run: run.assert_changes("Idle", (1, "Active"), ignore_under=1),
            "expected Active from 1 ± 1 s",
        ),
        (lambda run: run.assert_follows_labels(1, within=0), "of readings follow the labels"),
    ],
)
def test_each_assertion_can_fail_and_says_what_happened(audience, check, cause):
    run = audience.simulate("away:3,dance:3", sensors=["imu"])
    run.assert_state("Active", at=2.9, within=1)
    with pytest.raises(AssertionError, match=cause):
        check(run)
