"""Starts the app on loopback, and ends it."""

import os
import socket
import tempfile
import threading
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import platformdirs
import uvicorn
from shiny import App
from starlette.applications import Starlette
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from t4sr.app.guard import UPLOAD, Guard
from t4sr.app.page import page, server
from t4sr.app.project import MAX_BYTES, MAX_FILES
from t4sr.app.shelf import Shelf
from t4sr.app.workspace import Workspace


async def _upload(workspace: Workspace, request: Request) -> Response:
    """Files come as bytes. Shiny's own uploads would have the page name their paths."""
    async with request.form(max_files=MAX_FILES) as form:
        files = [(own.filename or "", await own.read()) for own in form.values() if isinstance(own, UploadFile)]
    await workspace.change(partial(workspace.open, files))
    return Response(status_code=204)


def _routes(workspace: Workspace, examples: Path) -> Starlette:
    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        await workspace.change(workspace.begin)
        yield
        workspace.end()

    static = {"/static": Path(__file__).with_name("static")}
    shiny = App(lambda _: page(workspace), partial(server, workspace, examples), static_assets=static)
    return Starlette(
        routes=[Route(UPLOAD, partial(_upload, workspace), methods=["POST"]), Mount("/", shiny)], lifespan=lifespan
    )


def serve(port: int | None, opens_browser: bool, folder: str | None, examples: Path) -> None:
    if port is not None and not (isinstance(port, int) and 0 <= port < 2**16):
        raise ValueError(f"APP.port must be a whole number up to 65535, not {port!r}")
    if not isinstance(opens_browser, bool):
        raise ValueError(f"APP.browser must be true or false, not {opens_browser!r}")
    try:
        listener = socket.create_server(("127.0.0.1", port or 0))
    except OSError as error:
        raise OSError(
            f"cannot listen on port {port} ({os.strerror(error.errno or 0)}); choose another APP.port"
        ) from None
    os.environ["MPLBACKEND"] = "agg"
    shelf = Shelf(Path(folder).expanduser() if folder else platformdirs.user_data_path("t4sr", False) / "projects")
    with listener, tempfile.TemporaryDirectory(prefix="t4sr-") as scratch:
        port = int(listener.getsockname()[1])
        workspace = Workspace(shelf, Path(scratch))
        guard = Guard(_routes(workspace, examples), port, MAX_BYTES, cast(Any, App(page(workspace), None).ui)["html"])
        address = f"http://127.0.0.1:{port}/?token="
        print(f"The app is at {address}{guard.token}\nProjects are kept in {shelf.folder}. Ctrl-C ends it.", flush=True)
        if opens_browser:
            threading.Thread(target=webbrowser.open, args=[f"{address}{guard.single_use}"], daemon=True).start()
        # Reading a large file takes longer than a ping may wait.
        config = uvicorn.Config(
            guard, log_level="warning", ws_ping_interval=None, timeout_graceful_shutdown=2, proxy_headers=False
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
