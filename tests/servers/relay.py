"""A TCP relay between two loopback ports, for taking a server away and giving it back."""

import socket
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit


class Relay:
    def __init__(self, url):
        self._target = urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._open, self._is_cut = set(), False
        self.url = url.replace(f":{self._target}", f":{self._listener.getsockname()[1]}")

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *exception):
        _hang_up(self._listener, *self._open)
        self._listener.close()

    @contextmanager
    def cut(self):
        self._is_cut = True
        _hang_up(*self._open)
        try:
            yield
        finally:
            self._is_cut = False

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._join, args=[self._listener.accept()[0]], daemon=True).start()

    def _join(self, near):
        with suppress(OSError), near, socket.create_connection(("127.0.0.1", self._target)) as far:
            self._open.add(near)
            if not self._is_cut:
                threading.Thread(target=_pump, args=[far, near], daemon=True).start()
                _pump(near, far)
        self._open.discard(near)


def _pump(source, sink):
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    _hang_up(source, sink)


def _hang_up(*sockets):
    for one in sockets:
        with suppress(OSError):
            one.shutdown(socket.SHUT_RDWR)
