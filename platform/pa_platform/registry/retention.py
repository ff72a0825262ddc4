"""Decides which versions keep their weights, and deletes the weights of the others."""

from datetime import UTC, datetime, timedelta

from pa_platform.registry.client import Registry
from pa_platform.registry.version import Version, VersionTag

KEPT_NEWEST_COUNT = 3
KEPT_FORMER_CHAMPION_COUNT = 3
PIN_DURATION = timedelta(days=7)
"""Long enough that a pinned server can also be restarted after an outage."""
PIN_RENEWAL_INTERVAL = timedelta(hours=1)


def pin_version(version: Version) -> None:
    """Protect `version` from pruning for PIN_DURATION. Its user calls this repeatedly.

    The pin is a tag, so it also protects a server in another workspace or on another machine.

    Raises:
        ServiceError: MLflow is unavailable.
        StorageError: The workspace's store cannot be written.
    """
    if version.is_trained_by_loop and (
        _get_remaining_pin_time(version) < PIN_DURATION - PIN_RENEWAL_INTERVAL
    ):
        version.set_tag(VersionTag.PINNED_UNTIL, (datetime.now(UTC) + PIN_DURATION).isoformat())


def prune_versions(registry: Registry, name: str) -> None:
    """Delete the weights of the loop's old versions of `name` that have no alias and no pin.

    Raises:
        ServiceError: MLflow is unavailable.
        StorageError: The workspace's store cannot be written.
    """
    with registry.get_lock():
        state, versions = registry.get_state(name), registry.list_versions(name)
        kept_numbers = {
            *state.aliases.values(),
            *state.former_champions[-KEPT_FORMER_CHAMPION_COUNT:],
            *(version.number for version in versions[-KEPT_NEWEST_COUNT:]),
            *(v.number for v in versions if _get_remaining_pin_time(v) > timedelta()),
        }
        for version in versions:
            if version.is_trained_by_loop and not (
                version.is_pruned or version.number in kept_numbers
            ):
                version.delete_weights()


def _get_remaining_pin_time(version: Version) -> timedelta:
    expiry = version.tags.get(VersionTag.PINNED_UNTIL)
    return datetime.fromisoformat(expiry) - datetime.now(UTC) if expiry else timedelta()
