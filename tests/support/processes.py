"""Real commands and servers, on loopback."""

import contextlib
import io
import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil

from flavormix_core.cli.main import main

FLAVORMIX = str(Path(sys.executable).with_name("flavormix"))


def environment(**changes):
    return {**os.environ, **{name: str(value) for name, value in changes.items()}}


def flavormix(*arguments, **changes):
    """In this process, which saves a start; in one of its own if the environment has to change."""
    words = list(map(str, arguments))
    if changes:
        return subprocess.run(
            [FLAVORMIX, *words], capture_output=True, text=True, env=environment(**changes)
        )
    with (
        contextlib.redirect_stdout(io.StringIO()) as out,
        contextlib.redirect_stderr(io.StringIO()) as err,
    ):
        code = main(words)
    return subprocess.CompletedProcess(words, code, out.getvalue(), err.getvalue())


def flavormix_json(*arguments, **changes):
    done = flavormix(*arguments, "--json", **changes)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def descendants(pid=None, named=""):
    found = []
    for child in psutil.Process(pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if child.name().startswith(named) and is_alive(child):
                found.append(child)
    return found


def is_alive(process):
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@dataclass
class Server:
    process: subprocess.Popen
    port: int
    link: str

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}{urlsplit(self.link).path.rstrip('/')}"

    def is_up(self):
        assert self.process.poll() is None, "the server ended"
        with contextlib.suppress(OSError):
            return urllib.request.urlopen(f"{self.url}/_stcore/health", timeout=2).status == 200
        return False


@contextlib.contextmanager
def server(*options, command=FLAVORMIX, cwd=None, port=None, **changes):
    port = port or free_port()
    arguments = [command, "serve", "--no-browser", "--port", str(port), *options]
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, text=True, cwd=cwd, env=environment(**changes)
    ) as process:
        try:
            running = Server(process, port, process.stdout.readline().split()[-1])
            eventually(running.is_up, 60)
            yield running
        finally:
            process.terminate()
            process.wait(30)
