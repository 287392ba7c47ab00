from importlib import import_module

import pytest

from pii_manifests import catalog, families


@pytest.mark.parametrize("family", families.FAMILIES, ids=lambda family: family.adapter)
def test_a_row_names_a_module_and_a_catalog_model_that_exist(family):
    assert families.named(family.adapter) is family
    assert catalog.default(family.catalog_name).name == family.catalog_name
    assert family.module is None or callable(import_module(f"pii_worker.model.adapters.{family.module}").load)


@pytest.mark.parametrize(
    ("model_type", "family"),
    [
        ("pii_masking", families.PII_TRACER),
        ("openai_privacy_filter", families.PRIVACY_FILTER),
        ("privacy_filter", families.PRIVACY_FILTER),
        ("bert", None),
        (["not", "a", "name"], None),
    ],
)
def test_a_family_is_told_by_model_type(model_type, family):
    assert families.of_model_type(model_type) is family
