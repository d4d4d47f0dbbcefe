import re
from io import StringIO
from pathlib import Path

from django.core.management import call_command

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", title).lower().replace(" ", "-")
        for title in re.findall(r"(?m)^#+ (.*)", page.read_text())
    }


def test_the_reasons_page_is_what_the_definitions_give():
    output = StringIO()
    call_command("reasons", stdout=output)
    assert (ROOT / "docs/reasons.md").read_text() == output.getvalue(), "run: warmgate reasons > docs/reasons.md"


def test_every_link_between_pages_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_every_setting_that_the_docs_name_is_read_by_the_product():
    source = "".join(path.read_text() for folder in ("adminui", "agenthost") for path in (ROOT / folder).rglob("*.py"))
    named = {
        name
        for page in PAGES
        for name in re.findall(r"WARMGATE_(?:POD_(?!CALLBACK)|AZURE_|OIDC_)?([A-Z_]*[A-Z])\b", page.read_text())
    }
    assert [name for name in sorted(named) if name.removesuffix("_FILE") not in source.upper()] == []
