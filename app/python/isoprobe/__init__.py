"""Starts the compiled programs that the wheel holds. There is no Python API."""

import os
import signal
import ssl
import sys
from typing import NoReturn


def _become(program: str) -> NoReturn:
    # The wheel's libcurl knows only where Debian keeps its certificate authorities.
    authorities = ssl.get_default_verify_paths().cafile
    if authorities:
        os.environ.setdefault("SSL_CERT_FILE", authorities)
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    path = os.path.join(os.path.dirname(__file__), "bin", program)
    os.execv(path, [program, *sys.argv[1:]])


def run_cli() -> NoReturn:
    _become("isoprobe")


def run_runner() -> NoReturn:
    _become("isoprobe-serve")
