"""Run Label Studio's command line, with the settings that it has no variable for.

Usage: `python launcher.py BACKEND_URL LABEL_STUDIO_ARGUMENT...`. This script runs in Label
Studio's environment, so it must not import any arcloop package.
"""

import os
import socket
import sys
from collections.abc import Callable, Collection
from typing import Any
from urllib.parse import urlsplit

_NAME_LOOKUP_EVENTS = {"socket.getaddrinfo", "socket.gethostbyname"}
_SEND_EVENTS = {"socket.connect", "socket.sendto"}
# Otherwise a Submit fails with "database is locked" while predictions are being stored.
_SQLITE_SETTINGS: dict[str, Any] = {
    "OPTIONS": {
        "timeout": 60,
        "transaction_mode": "IMMEDIATE",
        "init_command": "PRAGMA journal_mode=WAL",
    }
}


def restrict_connections(backend_url: str, database_hosts: Collection[str] = ()) -> None:
    """Make every connection of this process fail, except to the host and port of `backend_url`.

    Label Studio's own SSRF checks cannot allow a single port of a private address. An audit
    hook can, and it applies to every client: webhooks, ML backends, imports, exports, storages
    and the redirects that they follow. A blocked call raises `PermissionError`.

    The names in `database_hosts` can only be resolved. PostgreSQL's driver connects from C.
    """
    backend = urlsplit(backend_url)
    records = socket.getaddrinfo(backend.hostname, backend.port or backend.scheme)
    allowed_addresses = {record[4][:2] for record in records}
    allowed_hosts = {
        backend.hostname,
        *database_hosts,
        *(address[0] for address in allowed_addresses),
    }

    def check_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _NAME_LOOKUP_EVENTS:
            target = arguments[0]
            is_allowed = target in allowed_hosts
        elif event in _SEND_EVENTS:
            target = arguments[1]
            is_allowed = target[:2] in allowed_addresses
        else:
            return
        if not is_allowed:
            raise PermissionError(
                f"arcloop's Label Studio may connect only to its ML backend at {backend_url}, "
                f"not to {target!r}"
            )

    sys.addaudithook(check_event)


def disable_tips(get_response: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Django middleware that returns 404 for the tips that Label Studio fetches from GitHub."""
    from django.http import JsonResponse

    def handle_request(request: Any) -> Any:
        if request.path.startswith("/heidi-tips"):
            return JsonResponse({}, status=404)
        return get_response(request)

    return handle_request


def build_postgresql_settings(url: str) -> dict[str, Any]:
    """Return Django's settings for a database URL. Label Studio's own cannot hold `sslmode`."""
    from psycopg.conninfo import conninfo_to_dict

    options = conninfo_to_dict(url)
    names = {"NAME": "dbname", "USER": "user", "PASSWORD": "password"}
    names |= {"HOST": "host", "PORT": "port"}
    return {name: options.pop(key, "") for name, key in names.items()} | {"OPTIONS": options}


def main() -> None:
    database_url = os.environ.pop("ARCLOOP_LABEL_STUDIO_DATABASE", "")
    database = build_postgresql_settings(database_url) if database_url else _SQLITE_SETTINGS
    restrict_connections(sys.argv.pop(1), database["HOST"].split(",") if database_url else ())

    from django.conf import settings
    from label_studio import server

    sys.path.insert(0, server.LS_PATH)
    os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
    settings.MIDDLEWARE.insert(0, f"{__name__}.{disable_tips.__name__}")
    settings.DATABASES["default"] |= database
    # Label Studio would probe its port with a connection, and silently move to the next one.
    server.check_port_in_use = lambda host, port: False
    server.main()


if __name__ == "__main__":
    main()
