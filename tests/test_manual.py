"""What `mkdocs build --strict` does not check."""

import re

import pytest
from study_folder import ROOT

DOCS = ROOT / "docs"


@pytest.mark.parametrize("page", ["README.md", "CHANGELOG.md", "CONTRIBUTING.md"])
def test_the_links_of_a_page_outside_the_site_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", (ROOT / page).read_text(encoding="utf-8"))
    assert targets
    assert [target for target in targets if not (ROOT / target).exists()] == []


def test_each_table_is_shown_once_and_each_figure_is_used():
    manual = "".join(page.read_text(encoding="utf-8") for page in DOCS.rglob("*.md"))
    for table in (DOCS / "tables").iterdir():
        assert manual.count(f'--8<-- "tables/{table.name}"') == 1, table.name
    assert set(re.findall(r"figures/(\S+)\)", manual)) == {path.name for path in (DOCS / "figures").iterdir()}
