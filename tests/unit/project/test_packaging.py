"""The declared dependencies, their pins, and the slim install."""

import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pa_labelstudio.embedded.environment import REQUIREMENTS_PATH

ROOT = Path(__file__).parents[3]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
DEPENDENCIES = PYPROJECT["project"]["dependencies"]
SLIM_DEPENDENCIES = PYPROJECT["dependency-groups"]["slim"]
MODEL_DIRECTORY = ROOT / "tests" / "fixtures" / "format_1" / "models" / "transformer-arcs"


def read_pins(path):
    lines = path.read_text("utf-8").splitlines()
    return [Requirement(line) for line in lines if not line.startswith("#")]


def collect_distributions(requirement_texts):
    """Return the names of the distributions that installing `requirement_texts` brings."""
    names, pending = set(), list(requirement_texts)
    while pending:
        requirement = Requirement(pending.pop())
        name = canonicalize_name(requirement.name)
        if name not in names and (not requirement.marker or requirement.marker.evaluate()):
            names.add(name)
            pending += requires(name) or []
    return names


def run_in_slim_install(script, *arguments):
    """Run `script` with every module that the slim install lacks made unimportable."""
    installed = collect_distributions(SLIM_DEPENDENCIES) | {"arcloop"}
    absent_modules = [
        module
        for module, distributions in packages_distributions().items()
        if installed.isdisjoint(map(canonicalize_name, distributions))
    ]
    prelude = f"import sys; sys.modules.update(dict.fromkeys({absent_modules!r}))"
    command = [sys.executable, "-c", f"{prelude}\n{script}", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    "path", [ROOT / "constraints.txt", REQUIREMENTS_PATH], ids=lambda path: path.name
)
def test_pins_are_exact_versions_with_no_url(path):
    operators = {tuple(item.operator for item in pin.specifier) for pin in read_pins(path)}
    assert operators == {("==",)}


def test_every_dependency_has_a_pin_that_satisfies_it():
    pins = read_pins(ROOT / "constraints.txt")
    versions = {pin.name: next(iter(pin.specifier)).version for pin in pins}
    for text in DEPENDENCIES + PYPROJECT["project"]["optional-dependencies"]["dev"]:
        requirement = Requirement(text)
        assert versions[canonicalize_name(requirement.name)] in requirement.specifier, text


def test_the_plain_install_includes_the_slim_install():
    assert set(SLIM_DEPENDENCIES) <= set(DEPENDENCIES)


def test_the_slim_install_extracts():
    script = (
        "from pa_model import Extractor\n"
        "(document,) = Extractor.load(sys.argv[1]).extract(['Norvex owns Talmo.'])\n"
        "print(document.relations[0].label)"
    )
    process = run_in_slim_install(script, MODEL_DIRECTORY)
    assert process.stdout == "owns\n", process.stderr


def test_the_slim_install_explains_a_command_that_it_cannot_run():
    script = "from pa_cli.entry_point import main; main()"
    process = run_in_slim_install(script, "serve", MODEL_DIRECTORY)
    assert process.returncode == 1
    assert "`pip install .`" in process.stderr
    assert "Traceback" not in process.stderr
