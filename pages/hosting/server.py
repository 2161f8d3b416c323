"""Starts Streamlit with safe settings."""

import contextlib
import gc
import os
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
from pages.hosting.access import RequireToken, is_loopback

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


def serve(host: str, port: int, open_access: bool, open_browser: bool) -> None:
    _check_address(host, port)
    token = os.environ.get("FLAVORMIX_TOKEN") or (
        "" if is_loopback(host) else secrets.token_urlsafe(24)
    )
    token = "" if open_access else token
    name = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    link = f"http://{name}:{port}/" + f"?token={quote(token, safe='')}" * bool(token)

    @contextlib.asynccontextmanager
    async def lifespan(app: object) -> AsyncIterator[None]:
        async with services.lifespan(app):
            gc.freeze()  # the modules' objects need not be searched for cycles again and again
            print(f"flavormix is at {link}", flush=True)
            if open_browser and _has_screen():
                threading.Timer(0.5, webbrowser.open, [link]).start()
            yield

    settings = {
        **SETTINGS,
        "server.address": host,
        "server.port": port,
        "server.maxUploadSize": configuration().upload_mb,
    }
    if not token and not open_access:
        # Otherwise a web page could reach this server by pointing its own name at loopback.
        settings["server.allowedHosts"] = ["localhost", "127.0.0.1", "[::1]", name]
    guards = [Middleware(RequireToken, token=token, port=port)] if token else []
    st.App(main, lifespan=lifespan, middleware=guards).run(config=settings)
