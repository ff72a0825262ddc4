"""Checks, on the system calls of every process, that nothing leaves loopback."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.commands import ARCLOOP
from support.corpus import TINY, make_corpus, write_jsonl

from pa_labelstudio.embedded.environment import ensure_environment

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="needs strace and network namespaces"),
]

LOOPBACK = {"127.0.0.1", "::1", "::ffff:127.0.0.1"}

UP_UNTIL_TRAINED = """
import sys, httpx
from pathlib import Path
from support.deployment import Deployment

up = Deployment(Path.cwd(), "news.jsonl")
try:
    up.start()
    up.get_project("news").wait_for_training(20)
    for address in (f"{up.studio_url}/heidi-tips/", f"{up.studio_url}/user/login/", up.mlflow_url):
        httpx.get(address, timeout=60)
finally:
    up.stop()
"""


def trace_addresses(directory, *command):
    """Run with no network but loopback. Return the connected and the bound addresses."""
    write_jsonl(directory / "news.jsonl", make_corpus(20, ["owns"]))
    (directory / "tiny.json").write_text(json.dumps(TINY))
    (directory / "user").mkdir()
    # The product must disable telemetry itself, without the variables that the tests set.
    inherited = {k: v for k, v in os.environ.items() if not re.match("RAY_|MLFLOW_|GLOO_|HF_", k)}
    strace = "strace -f --seccomp-bpf -qq -e signal=none -e trace=connect,bind -o trace"
    script = f'ip link set lo up && exec {strace} "$@"'
    subprocess.run(
        ["unshare", "--map-root-user", "--net", "sh", "-c", script, "sh", *command],
        cwd=directory,
        env={
            **inherited,
            "ARCLOOP_LABEL_STUDIO_ENVIRONMENT": str(ensure_environment()),
            "HOME": str(directory / "user"),
            "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), *sys.path]),
        },
        check=True,
        timeout=900,
    )
    calls = re.findall(
        r'(connect|bind)\(\d+, \{sa_family=AF_INET[^"]*"([^"]+)"', (directory / "trace").read_text()
    )
    assert not list((directory / "user").glob("*ray*"))
    return [[address for call, address in calls if call == kind] for kind in ("connect", "bind")]


def test_train_uses_only_loopback(tmp_path):
    options = ["--config", "tiny.json", "--workers", "2", "--epochs", "1"]
    called, bound = trace_addresses(tmp_path, ARCLOOP, "train", "news.jsonl", *options)
    assert called and set(called) <= LOOPBACK
    assert bound and set(bound) <= LOOPBACK


def test_up_uses_only_loopback(tmp_path):
    called, bound = trace_addresses(tmp_path, sys.executable, "-c", UP_UNTIL_TRAINED)
    assert called and set(called) <= LOOPBACK
    # The replica's own port, which Ray's token guards.
    assert len([address for address in bound if address not in LOOPBACK]) == 1
