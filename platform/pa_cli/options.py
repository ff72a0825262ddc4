"""Options that several commands share."""

from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING, Annotated

import typer

from pa_model.errors import InputError

if TYPE_CHECKING:
    from pa_model.config import TrainConfig

MODEL_HELP = "A model's directory, a registered name, name@alias, name/version or a label file."

Preset = Annotated[
    str | None,
    typer.Option(help="paper, fast, small, base or multilingual. By default arcloop picks."),
]
ConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config",
        exists=True,
        dir_okay=False,
        help="Training settings in YAML, JSON or TOML. Options override them.",
    ),
]
LabelFile = Annotated[
    Path | None,
    typer.Option(
        "--labels", exists=True, dir_okay=False, help="A label file, which defines the teacher."
    ),
]
Host = Annotated[
    str, typer.Option(help="The address to listen on. Beyond loopback, it needs ARCLOOP_API_KEY.")
]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The port of arcloop's HTTP API.")]


def load_train_config(path: Path | None, **options: object) -> TrainConfig | None:
    """Return the training settings that the user gave, or None if they gave none.

    Args:
        path: A YAML, JSON or TOML file of settings.
        options: Command-line values, which override the file. None means not given.

    Raises:
        InputError: The file cannot be parsed, or a setting is unknown or invalid.
    """
    from pydantic import ValidationError

    from pa_model.config import TrainConfig

    given = {name: value for name, value in options.items() if value is not None}
    if path is None and not given:
        return None
    try:
        config = TrainConfig.model_validate(
            {**(_read_settings_file(path) if path else {}), **given}
        )
    except ValidationError as error:
        problem = error.errors()[0]
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            known_names = ", ".join(TrainConfig.model_fields)
            raise InputError(f"{path}: there is no setting {name!r}. Use: {known_names}.") from None
        source = f"--{name}" if name in given else f"{path}: {name}"
        raise InputError(f"{source}: {problem['msg']}") from None
    # Workers have their own working directories.
    if config.encoder and Path(config.encoder).is_dir():
        return config.model_copy(update={"encoder": str(Path(config.encoder).resolve())})
    return config


def _read_settings_file(path: Path) -> dict[str, object]:
    from pydantic_settings import BaseSettings, TomlConfigSettingsSource, YamlConfigSettingsSource
    from yaml import YAMLError

    # YAML includes JSON.
    source_class = TomlConfigSettingsSource if path.suffix == ".toml" else YamlConfigSettingsSource
    try:
        # The sources silently skip a pipe, such as `--config <(...)`, so they read a copy.
        with NamedTemporaryFile() as copy:
            Path(copy.name).write_text(path.read_text("utf-8-sig"), "utf-8")
            return source_class(BaseSettings, copy.name)()
    except (OSError, ValueError, TypeError, YAMLError) as error:
        raise InputError(f"{path} must hold settings such as `epochs: 10`: {error}") from None
