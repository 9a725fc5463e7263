"""Open every page of site/ in Chromium with no network, and report what a reader would trip on."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

SITE = Path(__file__).resolve().parents[2] / "site"
# A phone's, a tablet's and a laptop's, in pixels.
WIDTHS = (390, 1100, 1440)
# The theme hides what overflows the page, so the text's own box is measured too.
_OVERFLOW = """() => Math.max(...[...document.querySelectorAll("html, .content")].map(
    box => box.scrollWidth - box.clientWidth))"""
_LINKS = "() => [...document.links].map(link => link.href).filter(to => to.startsWith('file:'))"
_ANCHORS = "() => [...document.querySelectorAll('[id]')].map(element => element.id)"


def main() -> int:
    """Print each fault, and give the exit status."""
    chromium = shutil.which("chromium")
    if chromium is None or not (SITE / "index.html").is_file():
        sys.exit("This check needs the program chromium, and the site that `make docs` builds.")
    faults: list[str] = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        tab = browser.new_context(offline=True).new_page()
        # A request for anything but a file fails here, as does one for a file that is absent.
        tab.on("requestfailed", lambda request: faults.append(f"{tab.url} needs {request.url}"))
        tab.on("pageerror", lambda error: faults.append(f"{tab.url}: {error}"))
        tab.on("console", lambda message: faults.append(f"{tab.url}: {message.text}"))
        faults += _read_pages(tab)
        tab.goto(f"{(SITE / 'search.html').as_uri()}?q=lasso")
        tab.wait_for_selector("ul.search a[href^='selection.html']")
    print("\n".join(faults) or "Every page reads with no network, and the search works.")
    return 1 if faults else 0


def _read_pages(tab: Page) -> list[str]:
    faults = []
    links = set()
    targets = {file.as_uri() for file in SITE.rglob("*")}
    for page in sorted(SITE.rglob("*.html")):
        tab.goto(page.as_uri())
        links.update(link.removesuffix("#") for link in tab.evaluate(_LINKS))
        targets.update(f"{page.as_uri()}#{anchor}" for anchor in tab.evaluate(_ANCHORS))
        for width in WIDTHS:
            tab.set_viewport_size({"width": width, "height": 900})
            if overflow := tab.evaluate(_OVERFLOW):
                faults.append(f"{page} is {overflow} pixels too wide for a screen of {width}")
    return faults + [f"A link leads nowhere: {link}" for link in sorted(links - targets)]


if __name__ == "__main__":
    sys.exit(main())
