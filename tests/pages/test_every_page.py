"""One page of each kind in the demo, found by following links. SCREENSHOTS=FOLDER also saves a picture of each."""

import os
import re
from collections import deque
from pathlib import Path
from urllib.parse import urldefrag, urlsplit

import pytest

from tests import needs
from tests.fixtures.process import DEMO_PASSWORD

AXE = Path(__file__).parent / "node_modules/axe-core/axe.min.js"
NOT_PAGES = re.compile(r"format=|/(evidence|checkpoint|patch|logout)/?$|/api/|/demo/")
FAULTS = """async () => {
    const found = await axe.run({resultTypes: ["violations"]});
    const serious = found.violations.filter((each) => ["serious", "critical"].includes(each.impact));
    const faults = serious.map((each) => `${each.id}: ${each.nodes[0].html.slice(0, 160)}`);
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


@pytest.mark.timeout(400)
def test_every_page_is_accessible_fits_a_phone_and_loads_nothing_from_elsewhere(demo, sign_in):
    if not AXE.exists():
        needs.missing("axe-core (npm ci --prefix tests/pages)")
    page, faults, foreign = sign_in(demo.url, "admin", DEMO_PASSWORD), [], []
    page.on("request", lambda request: request.url.startswith(demo.url) or foreign.append(request.url))
    page.add_init_script(path=AXE)
    visited = 0
    for visited, path in enumerate(visit_every_kind(page), 1):  # noqa: B007
        for width, scheme in ((1440, "light"), (390, "dark")):
            page.set_viewport_size({"width": width, "height": 900})
            page.emulate_media(color_scheme=scheme)
            faults += [f"{kind_of(path)} at {width}, {scheme}: {fault}" for fault in page.evaluate(FAULTS)]
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(path=f"{folder}/{width}{kind_of(path).replace('/', '_')}.png", full_page=True)
    assert not faults, "\n".join(faults)
    assert (foreign, visited > 35) == ([], True)
