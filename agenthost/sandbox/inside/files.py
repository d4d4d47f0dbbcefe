"""The file tools. They follow no link and leave Git's own folder alone, so they are safe with no sandbox too.

They work below the current directory. The request is JSON on standard input.
"""

import errno
import fnmatch
import json
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

MAX_FILE_BYTES = 2 * 1024 * 1024
MAX_LINES = 500


class Unfit(Exception):
    pass


def read_file(path: str, first_line: int) -> str:
    with _open(path, os.O_RDONLY) as file:
        lines = _text(file).splitlines(keepends=True)
    end = first_line - 1 + MAX_LINES
    more = f"\n[{len(lines) - end} more lines, from line {end + 1}]" if len(lines) > end else ""
    return "".join(lines[first_line - 1 : end]) + more


def write_file(path: str, content: str) -> str:
    data = content.encode()
    with _open(path, os.O_RDWR | os.O_CREAT) as file:
        _replace(file, data)
    return f"Wrote {len(data)} bytes to {path}."


def edit_file(path: str, old: str, new: str) -> str:
    with _open(path, os.O_RDWR) as file:
        text = _text(file)
        if (count := text.count(old)) != 1:
            raise Unfit(f"The old text must occur exactly once, and occurs {count} times.")
        _replace(file, text.replace(old, new).encode())
    return f"Edited {path}."


def list_files(path: str, glob: str) -> str:
    return _listed(_walk(path, glob), "No files.")


def search_files(pattern: str, path: str, glob: str) -> str:
    return _listed(_matches(re.compile(pattern), _walk(path, glob)), "No matches.")


def _matches(pattern: re.Pattern[str], paths: Iterator[str]) -> Iterator[str]:
    for path in paths:
        with suppress(OSError, Unfit, UnicodeError), _open(path, os.O_RDONLY) as file:
            for number, line in enumerate(_text(file).splitlines(), 1):
                if pattern.search(line):
                    yield f"{path}:{number}: {line[:300]}"


def _listed(lines: Iterator[str], otherwise: str) -> str:
    shown = list(islice(lines, MAX_LINES))
    return "\n".join([*shown, "[There are more. Narrow the request.]"] if next(lines, None) else shown) or otherwise


def _walk(path: str, glob: str) -> Iterator[str]:
    parts = _parts(path)
    if parts and not stat.S_ISDIR(os.stat(parts[-1], dir_fd=_folder(parts[:-1]), follow_symlinks=False).st_mode):
        yield "/".join(parts)
        return
    for folder, folders, names, _ in os.fwalk(dir_fd=_folder(parts)):
        folders[:] = sorted(name for name in folders if name != ".git")
        found = ("/".join([*parts, *folder.split("/")[1:], name]) for name in sorted(names))
        yield from (name for name in found if fnmatch.fnmatch(name, glob.replace("**/", "*")))


def _parts(path: str) -> list[str]:
    if path == "/workspace" or path.startswith("/workspace/"):
        path = "." + path.removeprefix("/workspace")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/") or ".." in parts:
        raise Unfit("The path is outside the workspace.")
    if ".git" in (part.lower() for part in parts):
        raise Unfit("File tools do not open Git's own folder.")
    return parts


def _folder(parts: list[str], *, create: bool = False) -> int:
    folder = os.open(".", os.O_RDONLY)
    for part in parts:
        if create:
            with suppress(FileExistsError):
                os.mkdir(part, dir_fd=folder)
        parent, folder = folder, os.open(part, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        os.close(parent)
    return folder


def _open(path: str, flags: int) -> BinaryIO:
    *folders, name = _parts(path) or ["."]
    folder = _folder(folders, create=bool(flags & os.O_CREAT))
    try:
        file = os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666, dir_fd=folder)
    finally:
        os.close(folder)
    if not stat.S_ISREG(os.fstat(file).st_mode):
        os.close(file)
        raise Unfit("That is not a plain file.")
    return os.fdopen(file, "r+b") if flags & os.O_RDWR else os.fdopen(file, "rb")


def _text(file: BinaryIO) -> str:
    data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise Unfit("The file is over 2 MiB.")
    return data.decode()


def _replace(file: BinaryIO, data: bytes) -> None:
    file.seek(0)
    file.write(data)
    file.truncate()


def main() -> int:
    tools: list[Callable[..., str]] = [read_file, write_file, edit_file, list_files, search_files]
    request = json.load(sys.stdin.buffer)
    if "folder" in request:
        os.fchdir(request["folder"])
    try:
        said, code = {tool.__name__: tool for tool in tools}[request["tool"]](**request["arguments"]), 0
    except OSError as error:
        said, code = "File tools follow no link." if error.errno == errno.ELOOP else f"{error.strerror}.", 1
    except UnicodeError:
        said, code = "That is not UTF-8 text.", 1
    except (Unfit, re.error, ValueError) as error:
        said, code = str(error), 1
    sys.stdout.buffer.write(said.encode(errors="replace"))
    return code


if __name__ == "__main__":
    sys.exit(main())
