"""Chromium, with a list of everything that it complains about."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.lab import unavailable

DESKTOP = {"viewport": {"width": 1360, "height": 820}}
PHONE = {"viewport": {"width": 390, "height": 760}, "is_mobile": True, "has_touch": True}
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


class Browser:
    def __init__(self, chromium):
        self._chromium = chromium
        self.complaints = []

    def page(self, base_url, device=DESKTOP):
        """A page with cookies and storage of its own."""
        context = self._chromium.new_context(base_url=str(base_url), **device)
        context.set_default_timeout(60_000)
        context.on("console", lambda m: m.type == "error" and self.complaints.append(m.text))
        context.on("weberror", lambda error: self.complaints.append(str(error.error)))
        return context.new_page()

    def signed_in(self, base_url, token, device=DESKTOP):
        page = self.page(base_url, device)
        page.goto("/")
        page.get_by_label("Token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("button", name="Sign out")).to_be_visible()
        return page


@contextmanager
def open_browser():
    names = "chromium", "chromium-browser", "google-chrome"
    program = next(filter(None, map(shutil.which, names)), None) or unavailable("Chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=_QUIET)
        yield Browser(chromium)
        chromium.close()
