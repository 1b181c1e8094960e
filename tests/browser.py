"""Starts the app as a user does, and drives it in Chromium."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

from conftest import CASE

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


class Server:
    def __init__(self, folder, *keys, **environment):
        command = [
            sys.executable,
            CASE / "transformer4sr.py",
            "mode=app",
            "APP.browser=false",
            f"APP.folder={folder}",
            *keys,
        ]
        self.log = folder.parent / f"{folder.name}.log"
        with self.log.open("ab") as errors:
            options = {"stdout": subprocess.PIPE, "stderr": errors, "text": True, "env": os.environ | environment}
            self.process = subprocess.Popen(command, cwd=folder.parent, **options)
        found = re.search(r"http://\S+", self.process.stdout.readline())
        assert found, self.log.read_text()
        self.address, self.folder = found[0], folder
        self.port, self.token = urlsplit(self.address).port, self.address.split("token=")[1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        self.process.communicate(timeout=60)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)


@contextmanager
def tab(browser, server, faults, **options):
    """`faults` collects the console's errors, and the requests that leave the app."""
    own = f"127.0.0.1:{server.port}"
    context = browser.new_context(
        viewport={"width": 1280, "height": 720}, permissions=["clipboard-read", "clipboard-write"], **options
    )
    page = context.new_page()
    page.set_default_timeout(120_000)  # it only keeps a failure from hanging
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    for event in ("request", "websocket"):
        page.on(event, lambda sent: urlsplit(sent.url).netloc in (own, "") or faults.append(sent.url))
    page.goto(server.address)
    try:
        yield page
        faults += page.locator(".shiny-output-error").all_inner_texts()
    finally:
        context.close()
