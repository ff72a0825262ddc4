from pa_platform.registry.retention import prune_versions
from pa_platform.registry.version import PromotionReason, VersionTag
from pa_serve.model_cache import ModelCache


def test_only_old_unused_weights_of_the_loop_are_pruned(
    settings, registry, register_version, owns_model_directory
):
    register_version("news", owns_model_directory)
    versions = {
        number: register_version("news", owns_model_directory, trained_by_loop="true")
        for number in range(2, 14)
    }
    registry.set_alias("best", versions[2])
    for number in range(2, 10):
        registry.promote_version(versions[number], PromotionReason.GATE)
    ModelCache(settings, "news/3")
    versions[4].set_tag(VersionTag.PINNED_UNTIL, "2020-01-01T00:00:00+00:00")

    prune_versions(registry, "news")

    kept = [version for version in registry.list_versions("news") if not version.is_pruned]
    assert [version.number for version in kept] == [1, 2, 3, 6, 7, 8, 9, 11, 12, 13]
    assert len(list(settings.home.rglob("*.safetensors"))) == len(kept)
