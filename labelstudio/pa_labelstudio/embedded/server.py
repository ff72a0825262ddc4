"""Starting Label Studio on the workspace's data, with a generated login."""

import secrets
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from pa_labelstudio.embedded.database import DatabaseSettings, prepare_database
from pa_labelstudio.embedded.environment import ensure_environment, get_interpreter_path
from pa_model.errors import StorageError
from pa_platform.servers import Server, get_local_url
from pa_platform.workspace import Workspace, write_record

LAUNCHER_PATH = Path(__file__).with_name("launcher.py")

# Passed with the prefix LABEL_STUDIO_, which takes precedence over an unprefixed variable.
_SETTINGS = {
    "COLLECT_ANALYTICS": "false",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "DISABLE_SIGNUP_WITHOUT_LINK": "true",
    "DEBUG": "false",
    "HOST": "",
    # Otherwise each import of predictions recounts every task of the project.
    "fflag_fix_back_4620_memory_efficient_predictions_import_08012025_short": "true",
    # On a busy machine, the defaults of 1 and 3 s leave tasks without suggestions.
    "ML_CONNECTION_TIMEOUT": "5",
    "ML_TIMEOUT_HEALTH": "10",
    "ML_TIMEOUT_SETUP": "10",
    # These would block the backend's private address. The launcher's allowlist replaces them.
    "ML_BLOCK_LOCAL_IP": "false",
    "SSRF_PROTECTION_ENABLED": "false",
}


class Login(BaseModel):
    """The credentials of the embedded Label Studio's first user."""

    email: str = "lead@arcloop.local"
    password: str = Field(default_factory=lambda: secrets.token_urlsafe(12), repr=False)
    token: str = Field(default_factory=lambda: secrets.token_hex(20), repr=False)


def ensure_login(workspace: Workspace) -> Login:
    """Return the workspace's login, generating it on first use.

    Raises:
        StorageError: The login file is damaged.
    """
    path = workspace.ensure_directory() / "label-studio-login.json"
    if not path.exists():
        write_record(path, Login())
    try:
        return Login.model_validate_json(path.read_bytes())
    except ValidationError:
        # The ValidationError quotes the credentials.
        raise StorageError(
            f"{path} is damaged. Restore it from a backup, or rewrite it as a JSON object with "
            "the email, password and token of a Label Studio user."
        ) from None


def start_label_studio(
    workspace: Workspace, login: Login, host: str, port: int, backend_url: str
) -> Server:
    """Start Label Studio on `host` and `port`, without waiting until it is ready.

    The first call installs Label Studio. Besides its database, Label Studio can connect only to
    the host and port of `backend_url`.

    Raises:
        ArcloopError: The errors of `ensure_environment` and `prepare_database`.
    """
    interpreter_path = get_interpreter_path(ensure_environment())
    data_directory = workspace.ensure_directory("label-studio")
    database_url = DatabaseSettings().label_studio_database
    prepare_database(database_url, data_directory, interpreter_path)
    settings = _SETTINGS | {
        "BASE_DATA_DIR": str(data_directory),
        "DJANGO_DB": "postgresql" if database_url else "sqlite",
        # As arguments, these would be visible to every user of the machine.
        "USERNAME": login.email,
        "PASSWORD": login.password,
        "USER_TOKEN": login.token,
    }
    variables = {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}
    variables["NO_PROXY"] = variables["no_proxy"] = "*"
    # -I keeps PYTHONPATH and the launcher's directory off sys.path.
    command = [str(interpreter_path), "-I", "-u", str(LAUNCHER_PATH), backend_url]
    command += ["start", "--no-browser", "--enable-legacy-api-token"]
    command += ["--internal-host", host, "--port", str(port)]
    log_path = workspace.get_log_path("label-studio")
    return Server("Label Studio", get_local_url(host, port), command, variables, log_path)
