"""What every page must be. SCREENSHOTS=FOLDER also saves a picture of each page that is looked at."""

import os
import re
from collections import deque
from pathlib import Path
from urllib.parse import urldefrag, urlsplit

from tests import needs

AXE = Path(__file__).parent / "node_modules/axe-core/axe.min.js"
NOT_PAGES = re.compile(r"format=|/(evidence|checkpoint|patch|logout)/?$|/api/|/demo/")
FAULTS = """async () => {
    const found = await axe.run({resultTypes: ["violations"]});
    const serious = found.violations.filter((each) => ["serious", "critical"].includes(each.impact));
    const faults = serious.map((each) => `${each.id}: ${each.nodes[0].html.slice(0, 160)}`);
    for (const box of document.querySelectorAll(".card, .scroll:has(table)")) {
        if (box.scrollWidth > box.clientWidth + 1) faults.push(`too wide for its card: ${box.innerText.slice(0, 40)}`);
    }
    const spill = document.documentElement.scrollWidth - innerWidth;
    return spill > 0 ? [...faults, `${spill}px wider than the window`] : faults;
}"""


def kind_of(path):
    return re.sub(r"^/reasons/\w+/", "/reasons/ID/", re.sub(r"[0-9a-f-]{36}|(?<=/)\d+(?=/)", "ID", urlsplit(path).path))


def visit_every_kind(page):
    waiting, seen = deque(["/"]), {"/"}
    while waiting:
        path = waiting.popleft()
        assert page.goto(path).status == 200, path
        yield path
        for link in page.eval_on_selector_all("a[href^='/']", "links => links.map((a) => a.getAttribute('href'))"):
            if kind_of(link) not in seen and not NOT_PAGES.search(link):
                seen.add(kind_of(link))
                waiting.append(urldefrag(link).url)


def add_axe(page):
    if not AXE.exists():
        needs.missing("axe-core (npm ci --prefix tests/pages)")
    page.add_init_script(path=AXE)


def faults_here(page, label):
    """Serious axe violations, and whatever is too wide."""
    found = []
    for width, scheme in ((1440, "light"), (390, "dark")):
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(color_scheme=scheme)
        found += [f"at {width}, {scheme}: {fault}" for fault in page.evaluate(FAULTS)]
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{label}{width}{kind_of(page.url).replace('/', '_')}.png", full_page=True)
    return found


def faults_of_every_page(page, label):
    """By kind of page, with its requests to another origin."""
    origin, faults, foreign = urlsplit(page.url).netloc, {}, []
    page.on("request", lambda request: urlsplit(request.url).netloc == origin or foreign.append(request.url))
    add_axe(page)
    for path in visit_every_kind(page):
        faults[kind_of(path)] = faults_here(page, label) + [foreign.pop() for _ in list(foreign)]
    return faults


def assert_every_page_is_sound(page, label, *, at_least):
    faults = faults_of_every_page(page, label)
    assert not any(faults.values()), "\n".join(f"{kind} {fault}" for kind in faults for fault in faults[kind])
    assert len(faults) >= at_least
