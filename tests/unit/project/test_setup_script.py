"""The branches of scripts/setup.sh, with executables that record their arguments."""

import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


def write_executable(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def project(tmp_path):
    """A copy of the script, with a uv that cannot reach PyTorch's index and no pip."""
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    for name in (".python-version", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    write_executable(tmp_path / "bin" / "python3", "exit 1")
    write_executable(
        tmp_path / "bin" / "uv",
        'echo "$* index=$UV_DEFAULT_INDEX"; case "$*" in *--torch-backend*) exit 2;; esac',
    )
    for name in ("cat", "dirname", "grep"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    return tmp_path


def run_setup(project, **variables):
    return subprocess.run(
        [project / "scripts" / "setup.sh"],
        env={"PATH": str(project / "bin"), **variables},
        capture_output=True,
        text=True,
    )


def test_an_unreachable_pytorch_index_falls_back_to_the_default_index(project):
    process = run_setup(project, PIP_INDEX_URL="file:///mirror")
    *_, first_install, second_install = process.stdout.splitlines()
    assert process.returncode == 0
    assert "--torch-backend auto" in first_install
    assert second_install.endswith("--editable .[dev] index=file:///mirror")


@pytest.mark.parametrize(("version", "is_recreated"), [("3.11.7", True), ("3.14.0", False)])
def test_only_a_venv_of_another_python_version_is_recreated(project, version, is_recreated):
    write_executable(project / ".venv" / "bin" / "python", f"echo Python {version}")
    assert ("--python 3.14 .venv" in run_setup(project).stdout) == is_recreated


def test_a_failed_bootstrap_names_the_remedy(project):
    (project / "bin" / "uv").unlink()
    process = run_setup(project)
    assert process.returncode == 1
    assert "Install uv or pip" in process.stderr
