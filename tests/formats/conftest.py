import pytest

from pii_worker import Detector


@pytest.fixture(scope="session")
def rules_only():
    return Detector(policy={"model": False})


@pytest.fixture(scope="session")
def mask(rules_only):
    """The text with labels for its values. It also checks that the numbered form restores exactly."""

    def run(text, format=None, **policy):
        document = {"text": text, "format": format}
        if format is None:
            numbered = rules_only.redact(document, policy=policy or None)
            assert numbered.vault.restore(numbered.text) == text
        return rules_only.redact(document, style="label", policy=policy or None).text

    return run
