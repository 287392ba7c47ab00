import pytest

import standins
from pii_manifests import documents


def test_the_mapping_is_printed_and_unknown_labels_are_warned_of(install, model):
    result = install(model)
    assert result.manifest.label_mapping == {
        "LOC": None,
        "PASSWORD": "common_secret",
        "PER": "private_person",
    }
    assert "PER -> private_person" in " ".join(result.err.split())
    (warning,) = [line for line in result.err.splitlines() if line.startswith("warning")]
    assert "--map LOC=KIND" in warning
    assert "warning" not in install(model, "--map", "LOC=ignore").err


def test_other_pii_is_ignored_without_a_warning_until_it_is_mapped(install, tmp_path):
    source = standins.build(tmp_path / "model", "pplx", form=None)
    result = install(source)
    assert result.finds("and Berlin") == [] and "warning" not in result.err
    assert install(source, "--map", "other_pii=account").finds("and Berlin") == [("Berlin", "account")]


def test_two_mappings_share_one_installation(install, model, store, snapshot):
    first = install(model, "-o", "a.json")
    before = snapshot(store / "installations")
    second = install(model, "-o", "b.json", "--map", "loc=private_address", "--map", "PER=ignore")
    assert snapshot(store / "installations") == before
    assert first.finds("Alice and Berlin") == [("Alice", "private_person")]
    assert second.finds("Alice and Berlin") == [("Berlin", "private_address")]
    kept = [documents.load_runtime(path) for path in store.glob("manifests/*")]
    assert len(kept) == 2 and first.manifest in kept and second.manifest in kept
    assert install(model).manifest == first.manifest


def test_astrlinks_form_is_left_out_until_it_can_express_a_mapping(install, model):
    own = install(model, "--map", "LOC=place", "-o", "own.json")
    assert own.finds("and Berlin") == [("Berlin", "place")]
    assert "place is a kind of your own" in own.err
    assert not (own.folder / "astrlink-model.json").exists()
    assert documents.read(install(model).folder / "astrlink-model.json").label_mapping["LOC"] is None


def test_astrlinks_form_cannot_express_a_remapped_guard(install, tmp_path):
    source = standins.build(tmp_path / "model", "guard", form=None)
    assert (install(source, "--dest", "app").folder / "astrlink-model.json").exists()
    assert not (
        install(source, "--dest", "app", "--map", "url=ignore").folder / "astrlink-model.json"
    ).exists()


@pytest.mark.parametrize("kind", ["private_address", "place"])
def test_an_installed_model_brings_its_mapping(install, model, kind):
    shipped = install(model, "--dest", "app", "--map", f"LOC={kind}").manifest
    again = install("app", "--require-checksums").manifest
    assert (again.identity, again.label_mapping["LOC"]) == (shipped.identity, kind)


def test_a_trained_model_brings_its_kinds_and_scores(install, tmp_path):
    labels = [label.replace("LOC", "employee_id") for label in standins.labels_of("hf")]
    settings = {"kinds": ["employee_id"], "min_score": {"employee_id": 0.25}}
    config = {"id2label": dict(enumerate(labels)), "pii_worker": settings}
    result = install(standins.build(tmp_path / "model", form=None, config=config))
    assert result.manifest.min_score == {"employee_id": 0.25}
    assert result.finds("and Berlin") == [("Berlin", "employee_id")]


def test_a_score_out_of_range_is_refused(refused, tmp_path):
    config = {"pii_worker": {"min_score": {"email": 80}}}
    assert "min_score" in refused(standins.build(tmp_path / "model", form=None, config=config))


def test_mapping_a_label_that_the_model_lacks_lists_those_it_has(refused, model):
    assert "LOC, PASSWORD, PER" in refused(model, "--map", "B-PER=private_person")


def test_ignoring_everything_is_warned_of(install, model):
    assert "will find nothing" in install(model, "--map", "PER=ignore", "--map", "PASSWORD=ignore").err


@pytest.mark.parametrize("change", ["PER", "=email", "PER=", "PER=Person", "PER=null"])
def test_a_malformed_change_is_wrong_usage(install, model, change):
    result = install(model, "--map", change)
    assert result.code == 2 and "ignore" in result.err.splitlines()[-1]
