"""The reference page lists every command, option and setting."""

from support.docs import ROOT
from typer.main import get_command

from pa_cli.main import app
from pa_model import TrainConfig
from pa_platform.settings import Settings

REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")
ROWS = {line.split(" | ")[0].removeprefix("| "): line for line in REFERENCE.splitlines()}


def test_each_command_is_listed_with_its_options():
    for name, command in get_command(app).commands.items():
        (row,) = (line for key, line in ROWS.items() if key.startswith(f"`arcloop {name} "))
        options = [o for p in command.params for o in p.opts if o.startswith("--")]
        assert [option for option in options if f"`{option}" not in row] == [], name


def test_each_training_setting_is_listed_with_its_default():
    for name, field in TrainConfig.model_fields.items():
        default = "none" if field.default in (None, ()) else str(field.default)
        assert default.lower() in ROWS[f"`{name}`"].split(" | ")[1].lower(), name


def test_each_environment_variable_is_listed():
    for name, field in Settings.model_fields.items():
        assert f"`{field.validation_alias or f'ARCLOOP_{name.upper()}'}`" in ROWS
