"""A sandbox's only way out: an HTTP proxy, served by the pod, that reaches public addresses alone."""

import asyncio
import socket
from contextlib import closing, suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

MAX_CONNECTIONS = 64
_CONNECT_SECONDS = 20
_GLOBAL_UNICAST = ip_network("2000::/3")
_NOT_PUBLIC = [
    ip_network("168.63.129.16/32"),  # Azure's host agent
    ip_network("192.0.0.0/24"),
    ip_network("2001::/23"),  # Teredo and 6to4 wrap an IPv4 address, which may be a private one
    ip_network("2002::/16"),
]
_HOP_HEADERS = (b"connection:", b"proxy-")


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if address.version == 6 and address not in _GLOBAL_UNICAST:
        return False
    return address.is_global and not address.is_multicast and not any(address in network for network in _NOT_PUBLIC)


def may_reach(address: str) -> bool:
    return is_public(ip_address(address)) and not _is_this_machine(address)


def _is_this_machine(address: str) -> bool:
    """A console that listens on all interfaces also answers at the machine's public address."""
    with suppress(OSError), socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as trial:
        trial.bind((address, 0))
        return True
    return False


async def serve(listener: socket.socket) -> None:
    """Until cancelled. The listener was made inside the sandbox; each onward connection is made out here."""
    loop, room = asyncio.get_running_loop(), asyncio.Semaphore(MAX_CONNECTIONS)
    listener.setblocking(False)
    with listener:
        async with asyncio.TaskGroup() as clients:
            while await room.acquire():
                client, _ = await loop.sock_accept(listener)
                clients.create_task(_answer(client)).add_done_callback(lambda _: room.release())


async def _answer(client: socket.socket) -> None:
    reader, writer = await asyncio.open_connection(sock=client)
    with closing(writer):
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                host, port, request = _parse(await reader.readuntil(b"\r\n\r\n"))
                far_reader, far_writer = await _connect(host, port)
        except PermissionError:
            writer.write(b"HTTP/1.1 403 Only public addresses can be reached\r\nContent-Length: 0\r\n\r\n")
            return
        except (OSError, ValueError, EOFError, asyncio.LimitOverrunError):
            writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
            return
        with closing(far_writer):
            if request:
                far_writer.write(request)
            else:
                writer.write(b"HTTP/1.1 200 Connected\r\n\r\n")
            await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))


def _parse(head: bytes) -> tuple[str, int, bytes]:
    """The host, the port, and the request to pass on: none for a tunnel."""
    first, *headers = head.rstrip().split(b"\r\n")
    method, target, version = first.decode("ascii").split()
    tunnel = method == "CONNECT"
    url = urlsplit(f"//{target}" if tunnel else target)
    if not url.hostname or not (tunnel or url.scheme == "http"):
        raise ValueError("not a proxy request")
    line = f"{method} {url.path or '/'}{'?' if url.query else ''}{url.query} {version}".encode()
    kept = [header for header in headers if not header.lower().startswith(_HOP_HEADERS)]
    return url.hostname, url.port or 80, b"" if tunnel else b"\r\n".join([line, *kept, b"Connection: close\r\n\r\n"])


async def _connect(host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """To the very address that was checked, so a name cannot change its answer in between."""
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = [str(entry[4][0]) for entry in found]
    if not all(map(may_reach, addresses)):
        raise PermissionError
    for address in addresses[:-1]:
        with suppress(OSError):
            async with asyncio.timeout(3):
                return await asyncio.open_connection(address, port)
    return await asyncio.open_connection(addresses[-1], port)


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while chunk := await reader.read(65536):
            writer.write(chunk)
            await writer.drain()
        writer.write_eof()
    except OSError:
        writer.close()
