import json
import re
import shutil
import subprocess
import sys
from importlib.metadata import packages_distributions, requires

import pandas as pd
import pytest
from support.release import unpack_release_workspace

from pa_model import ArcloopError
from pa_model.errors import StorageError
from pa_model.models.loading import load_model
from pa_platform.registry.client import Registry
from pa_platform.registry.location import locate_model
from pa_platform.registry.packaging import REQUIREMENTS
from pa_platform.registry.references import ModelReference
from pa_platform.registry.version import PromotionReason
from pa_platform.settings import Settings


@pytest.fixture
def versions(register_version, owns_model_directory):
    return [register_version("news", owns_model_directory) for _ in range(3)]


def test_every_kind_of_reference_resolves(
    registry, versions, settings, monkeypatch, owns_model_directory, tmp_path
):
    monkeypatch.setenv("ARCLOOP_HOME", str(settings.home))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "news").mkdir()
    registry.promote_version(versions[1], PromotionReason.MANUAL)
    registry.set_alias("canary", versions[2])

    names = [locate_model(name).name for name in ("news", "news@canary", "news/1")]

    assert names == ["news/2", "news/3", "news/1"]
    assert locate_model(str(owns_model_directory)).directory == owns_model_directory
    for name, cause in [
        ("nwes", "Registered: news"),
        ("news/9", "no version 9"),
        ("news@old", "no old"),
        ("./gone/", "there is no model"),
        ("x' or name != '", "there is no model"),
    ]:
        with pytest.raises(ArcloopError, match=cause):
            locate_model(name)


def test_a_mistyped_folder_creates_no_workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ArcloopError, match="no model directory 'modle'"):
        locate_model("modle")
    assert list(tmp_path.iterdir()) == []


def test_rollbacks_undo_promotions_in_order_and_hold_the_champion(registry, versions):
    for version in versions:
        registry.promote_version(version, PromotionReason.MANUAL)

    assert [registry.roll_back("news").number for _ in range(2)] == [2, 1]
    with pytest.raises(ArcloopError, match="no earlier champion"):
        registry.roll_back("news")
    assert not registry.promote_if_unchanged(versions[2], PromotionReason.GATE, versions[0])
    assert registry.resolve_version(ModelReference("news")).describe_promotion() == (
        "rolled back from version 2"
    )
    assert registry.get_state("news").champion == 1

    registry.promote_version(versions[2], PromotionReason.MANUAL)
    assert not registry.get_state("news").is_held


def test_a_rollback_skips_pruned_weights(registry, versions):
    for version in versions:
        registry.promote_version(version, PromotionReason.MANUAL)
    directory = versions[1].get_directory()
    versions[1].delete_weights()

    assert not directory.exists()
    assert registry.roll_back("news").number == 1
    with pytest.raises(ArcloopError, match="pruned"):
        registry.resolve_version(ModelReference("news", version=2)).get_directory()


def test_a_moved_workspace_keeps_its_models(versions, settings, tmp_path):
    moved = shutil.move(settings.home, tmp_path / "a new home 100%")
    directory = (
        Registry(Settings(home=moved))
        .resolve_version(ModelReference("news", version=1))
        .get_directory()
    )
    assert directory.is_relative_to(moved) and (directory / "model.safetensors").exists()


def test_mlflow_loads_the_champion_for_a_data_frame(registry, versions, settings, monkeypatch):
    import mlflow

    registry.promote_version(versions[0], PromotionReason.MANUAL)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", registry.tracking.uri)
    model = mlflow.pyfunc.load_model("models:/news@champion")

    row = model.predict(pd.DataFrame({"text": ["Norvex owns Talmar."]}, index=[7])).loc[7]

    assert [entity["text"] for entity in row.entities] == ["Norvex", "Talmar"]
    assert [
        (relation["head"], relation["tail"], relation["label"]) for relation in row.relations
    ] == [(0, 1, "owns")]
    assert model.metadata.get_input_schema().input_names() == ["text"]
    assert not [path for path in settings.home.rglob("*") if path.suffix in (".pkl", ".pickle")]


def test_commands_that_start_at_once_share_one_new_store(tmp_path):
    script = (
        "import sys; from pa_platform.registry.client import Registry, Settings\n"
        "from pa_platform.registry.runs import start_run\n"
        "start_run(Registry(Settings(home=sys.argv[1])).tracking, 'news', {})"
    )
    command = [sys.executable, "-c", script, tmp_path / "home"]
    processes = [subprocess.Popen(command, cwd=tmp_path) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]

    tracking = Registry(Settings(home=tmp_path / "home")).tracking
    assert len(tracking.client.search_runs([tracking.ensure_experiment("news")])) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert (tmp_path / "home").stat().st_mode & 0o777 == 0o700


def test_the_gate_does_not_replace_a_champion_that_it_did_not_compare(registry, versions):
    registry.promote_version(versions[1], PromotionReason.MANUAL)
    for expected_champion in (None, versions[0]):
        assert not registry.promote_if_unchanged(
            versions[2], PromotionReason.GATE, expected_champion
        )
    assert registry.promote_if_unchanged(versions[2], PromotionReason.GATE, versions[1])


def test_registering_a_run_again_adds_no_version(registry, versions):
    first = versions[0]
    assert registry.register_version("news", first.run_id, first.get_directory(), {}) == first
    assert len(registry.list_versions("news")) == 3


@pytest.mark.parametrize("kept_bytes", [0, 50, 20_000])
def test_a_damaged_database_is_reported_and_left_unchanged(settings, kept_bytes):
    database = settings.home / "mlflow" / "mlflow.db"
    content = database.read_bytes()[:kept_bytes]
    database.write_bytes(content)
    with pytest.raises(StorageError, match=r"mlflow\.db in the workspace is damaged.*backup"):
        Registry(settings).list_names()
    assert database.read_bytes() == content


def test_the_mlflow_model_bundles_its_code_and_lists_its_imports(versions, tmp_path):
    mlflow_model = versions[0].get_directory().parents[1]
    script = f"""
import json, sys
import pandas
sys.path.insert(0, {str(mlflow_model / "code")!r})
from pa_platform import pyfunc
frame = pandas.DataFrame({{"text": ["Norvex owns Talmar."]}})
pyfunc._load_pyfunc({str(versions[0].get_directory())!r}).predict(frame)
print(json.dumps([sys.modules["pa_model"].__file__, list(sys.modules)]))
"""
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)

    package_path, module_names = json.loads(output)
    assert package_path.startswith(str(mlflow_model))
    distributions = packages_distributions()
    imported = {name.lower() for m in module_names for name in distributions.get(m, [])}
    available = [*REQUIREMENTS, *(line for name in REQUIREMENTS for line in requires(name) or [])]
    # Libraries import some of arcloop's other dependencies if they are installed.
    optional = {"pyarrow"}
    assert imported & parse_names(requires("arcloop")) <= parse_names(available) | optional
    assert "arcloop" not in (mlflow_model / "requirements.txt").read_text()


def parse_names(requirements):
    return {re.match(r"[\w.-]+", requirement)[0].lower() for requirement in requirements}


def test_the_registry_of_the_release_opens_whole(tmp_path, monkeypatch):
    import mlflow

    registry = Registry(Settings(home=unpack_release_workspace(tmp_path / "home")))

    versions, state = registry.list_versions("news"), registry.get_state("news")
    assert [version.number for version in versions] == [1, 2, 3]
    assert (state.champion, state.former_champions, state.is_held) == (3, [1, 2], False)
    for version in versions:
        assert version.is_trained_by_loop and version.document_count >= 10
        assert version.describe_gate() == version.describe_promotion()
        assert version.describe_gate().startswith("unvalidated")
        assert load_model(version.get_directory()).entity_labels == ["ORG"]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", registry.tracking.uri)
    model = mlflow.pyfunc.load_model("models:/news@champion")
    assert len(model.predict(pd.DataFrame({"text": ["Norvex owns Talmar."]})).entities[0]) == 2
    assert registry.roll_back("news").number == 2
