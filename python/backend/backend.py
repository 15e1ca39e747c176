"""Builds the wheel with Maturin, in the environment that `scripts/setup.sh` prepares for a GPU."""

import os
import subprocess
import sys
from typing import Any

import maturin

build_sdist = maturin.build_sdist
get_requires_for_build_editable = maturin.get_requires_for_build_editable
get_requires_for_build_wheel = maturin.get_requires_for_build_wheel


def _prepare() -> None:
    if sys.platform != "linux":
        return
    # Whatever the script says goes to the standard error.
    script = "source scripts/setup.sh >&2 && use_cuda >&2 && env -0"
    listing = subprocess.run(["bash", "-c", script], stdout=subprocess.PIPE, check=True).stdout
    for entry in filter(None, listing.split(b"\0")):
        name, _, value = os.fsdecode(entry).partition("=")
        os.environ[name] = value
    os.environ["MATURIN_PEP517_ARGS"] = "--features cuda " + os.getenv("MATURIN_PEP517_ARGS", "")


def build_wheel(*arguments: Any, **named: Any) -> str:
    _prepare()
    return str(maturin.build_wheel(*arguments, **named))


def build_editable(*arguments: Any, **named: Any) -> str:
    _prepare()
    return str(maturin.build_editable(*arguments, **named))
