"""What a test needs from the machine: missing, it fails in CI and skips elsewhere."""

import os
import shutil

import pytest


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Install {what} to run this test.")


def program(name, install=None):
    return shutil.which(name) or missing(install or name)
