from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser

from dbt_lineagex.data.lineage import Lineage
from dbt_lineagex.inputs.lineage_file import read_lineage
from tests.page.viewer import Viewer


@pytest.fixture
def viewer(browser: Browser, tmp_path: Path) -> Iterator[Viewer]:
    """A browser tab. Any console error or request to the network fails the test that uses it."""
    with browser.new_context(viewport={"width": 1600, "height": 1000}) as context:
        opened = Viewer(context.new_page(), tmp_path)
        yield opened
    assert opened.faults == []


@pytest.fixture(scope="session")
def shop_lineage(shop: Path) -> Lineage:
    return read_lineage(shop / "target" / "lineage")
