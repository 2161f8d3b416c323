"""Starts Streamlit with safe settings."""

import contextlib
import gc
import os
import re
import secrets
import socket
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator
from urllib.parse import quote

import streamlit as st
from starlette.middleware import Middleware

from app import main
from flavormix_core.configuration import configuration
from flavormix_core.errors import InputError, quoted
from pages.hosting import services
from pages.hosting.access import KnowBrowser, RequireToken, is_loopback

SETTINGS = {
    "browser.gatherUsageStats": False,
    "client.showErrorDetails": "none",
    "client.showErrorLinks": False,
    "client.toolbarMode": "viewer",
    "global.developmentMode": False,
    # The welcome message asks an outside service for this machine's address.
    "logger.hideWelcomeMessage": True,
    "logger.level": "warning",
    "runner.postScriptGC": False,
    "server.enableAgentApi": False,
    "server.fileWatcherType": "none",
    "server.headless": True,
    "theme.light.primaryColor": "#5b4fc0",
    "theme.dark.primaryColor": "#8f84e6",
    "theme.baseFontSize": 15,
}


def _check_address(host: str, port: int) -> None:
    try:
        socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        ).close()
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {quoted(host)}, port {port}: it is in use, or not this machine's. "
            "Choose another with --host or --port."
        ) from error


def _has_screen() -> bool:
    return sys.platform == "darwin" or bool(
        os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    )


def _checked_base_path(given: str) -> str:
    """Empty, or with a leading slash and no trailing one."""
    if not re.fullmatch(r"(/[\w@~-][\w.@~-]*)*", path := f"/{given.strip('/')}".rstrip("/"), re.A):
        raise InputError(f"The base path is {quoted(given)}. Give a plain path, like /flavormix.")
    return path


def serve(host: str, port: int, base_path: str, open_access: bool, open_browser: bool) -> None:
    _check_address(host, port)
    base_path, chosen = _checked_base_path(base_path), os.environ.get("FLAVORMIX_TOKEN")
    token = "" if open_access else chosen or secrets.token_urlsafe(24)
    is_private = bool(token) and is_loopback(host) and not chosen
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    link = f"http://{name}:{port}{base_path}/"
    link += f"?token={quote(token, safe='')}" if token and not is_private else ""

    @contextlib.asynccontextmanager
    async def lifespan(_: object) -> AsyncIterator[None]:
        async with services.lifespan(token):
            gc.freeze()  # the modules' objects need not be searched for cycles again and again
            behind_proxy = f"\nThrough a proxy, it asks for the token {token}" * is_private
            print(f"flavormix is at {link}{behind_proxy}", flush=True)
            if open_browser and _has_screen():
                threading.Timer(0.5, webbrowser.open, [link]).start()
            yield

    settings = {
        **SETTINGS,
        "server.address": host,
        "server.port": port,
        "server.baseUrlPath": base_path,
        "server.maxUploadSize": configuration().upload_mb,
    }
    guards = [Middleware(RequireToken, token, port, base_path, is_private)] if token else []
    middleware = [*guards, Middleware(KnowBrowser)]
    st.App(main, lifespan=lifespan, middleware=middleware).run(config=settings)
