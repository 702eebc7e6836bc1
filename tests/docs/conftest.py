"""The fixture that the tests of all pages share."""

import shutil

import pytest
from pages import ROOT
from workspace import SOURCES, mirror, workspace_files


@pytest.fixture(scope="session")
def sources():
    mirror(SOURCES, workspace_files())
    # The checkout's versions of the crates from the registry, which are already downloaded.
    shutil.copy(ROOT / "Cargo.lock", SOURCES)
