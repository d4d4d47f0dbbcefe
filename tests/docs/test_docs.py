import re
import runpy
from argparse import ArgumentParser
from io import StringIO
from pathlib import Path
from types import SimpleNamespace

from django.core.management import call_command

from adminui import environment
from agenthost.commands import host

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


def test_the_docs_name_exactly_the_settings_that_are_read(monkeypatch):
    read = set()
    monkeypatch.setenv("WARMGATE_KUBERNETES_POOLS", "agents")
    variable = environment.variable
    monkeypatch.setattr(environment, "variable", lambda name: read.add(name) or variable(name))
    runpy.run_path(str(ROOT / "adminui/settings.py"))
    monkeypatch.setattr(host, "os", SimpleNamespace(environ=SimpleNamespace(get=read.add)))
    host.add_arguments(ArgumentParser())
    for path in (ROOT / "adminui").rglob("*.py"):
        read.update(re.findall(r'environ.get\("(\w+)"', path.read_text()))
    read.update(re.findall(r"\$\{(WARMGATE_\w+)", (ROOT / "deploy/compose.yaml").read_text()))
    read = {name for name in read if name.startswith("WARMGATE_")}
    named = {name for page in PAGES for name in re.findall(r"WARMGATE_[A-Z_]*[A-Z]\b", page.read_text())}
    assert sorted(read - named) == []
    assert sorted(name for name in named - read if name.removesuffix("_FILE") not in read) == []
