"""The promotion of a version that a user names."""

from pa_model.errors import InputError
from pa_model.models.loading import load_model
from pa_platform.registry.client import open_registry
from pa_platform.registry.references import ModelReference
from pa_platform.registry.version import PromotionReason, Version
from pa_platform.settings import Settings


def promote_manually(settings: Settings, reference_text: str) -> Version:
    """Make `name/version` or `name@alias` the champion, and release the hold of a rollback.

    Raises:
        InputError: `reference_text` names no version.
        ModelError: The version does not exist, or does not load.
    """
    reference = ModelReference.parse_text(reference_text)
    if reference_text == reference.name:
        raise InputError(
            f"name a version, such as {reference.name}/2. `arcloop status` lists them."
        )
    registry = open_registry(settings)
    version = registry.resolve_version(reference)
    # A version that does not load must not become the one that a restarted server loads.
    load_model(version.get_directory())
    registry.promote_version(version, PromotionReason.MANUAL)
    return version
