"""Real Chromium, driven by Playwright."""

import contextlib

from support.waiting import PATIENCE, require


@contextlib.contextmanager
def chromium():
    """Yields a browser that can reach only this machine. Starting one is slow, so share it within a module."""
    program = require("chromium")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE * 1000)
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=[only_loopback, "--disable-quic"])
        try:
            yield browser
        finally:
            browser.close()
