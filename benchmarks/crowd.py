"""Open pages, polling as htmx does: at the page's own interval, never twice at once, and resting when told to."""

import asyncio
import random
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

LONGEST_SECONDS = 200
WATCHED_SECONDS = 8
_POLL = re.compile(rb'hx-trigger="every (\d+)ms" hx-headers=.\{"X-Seen": "(\w+)"')


class _Tab:
    def __init__(self, url: str, cookie: str, path: str) -> None:
        self.port, self.path = urlsplit(url).port, path
        self.request = f"GET {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nCookie: {cookie}\r\n"
        self.updates: list[float] = []

    async def keep_open(self, closing: threading.Event) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        every, version, ends = 0.0, "", time.monotonic() + LONGEST_SECONDS
        while not closing.is_set() and (asked := time.monotonic()) < ends:
            writer.write(f"{self.request}{version}\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            if not head.startswith(b"HTTP/1.1 204"):
                body = await reader.readexactly(int(re.findall(rb"Content-Length: (\d+)", head)[0]))
                [(milliseconds, seen)] = _POLL.findall(body)
                every, version = int(milliseconds) / 1000, f"HX-Request: true\r\nX-Seen: {seen.decode()}\r\n"
                self.updates.append(time.monotonic())
            if b"Connection: close" in head:
                writer.close()
                reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
            for rest in re.findall(rb"Retry-After: (\d+)", head):
                await asyncio.sleep(int(rest) * random.uniform(0.5, 1.5))
            await asyncio.sleep(every - (time.monotonic() - asked) % every)
        writer.close()


@contextmanager
def polling(url: str, cookie: str, paths: list[str]) -> Iterator[list[float]]:
    """Yields once every page is open. The list then gets each run page's mean time between updates."""
    tabs, closing, gaps = [_Tab(url, cookie, path) for path in paths], threading.Event(), list[float]()

    async def open_all() -> None:
        await asyncio.gather(*(tab.keep_open(closing) for tab in tabs))

    browser = threading.Thread(target=asyncio.run, args=[open_all()])
    browser.start()
    try:
        while browser.is_alive() and not all(tab.updates for tab in tabs):
            time.sleep(0.1)
        began = time.monotonic()
        yield gaps
        time.sleep(max(began + WATCHED_SECONDS - time.monotonic(), 0))
        assert browser.is_alive(), "The pages closed before the measurement ended."
        of_runs = (tab for tab in tabs if tab.path.count("/") == 3)
        gaps += [(time.monotonic() - began) / max(sum(at > began for at in tab.updates), 1) for tab in of_runs]
    finally:
        closing.set()
        browser.join()
