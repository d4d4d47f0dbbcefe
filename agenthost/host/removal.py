"""Removing a pod's folder, whatever its commands left in it."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path


def remove_folder(folder: Path) -> bool:
    with suppress(RecursionError):
        shutil.rmtree(folder, ignore_errors=True)
    # Read-only folders, such as Go's module cache, and very deep ones. Neither program follows a link that it meets.
    for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
        if folder.exists():
            subprocess.run([*command, folder.absolute()], capture_output=True)
    return not folder.exists()
