"""Walks through the pages of `tarn ui` on the demo's folder in headless Chromium, and saves a picture of each.

Usage: browser.py URL PICTURES
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page, expect, sync_playwright

SIZES = {"wide": (1400, 900), "narrow": (360, 740)}
# The tables scroll within their own frames, so the page as a whole must not.
OVERFLOW = "document.documentElement.scrollWidth - window.innerWidth"
BRIGHTNESS = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"


def tour(page: Page, url: str, pictures: Path, look: str) -> None:
    def check(name: str, text: str) -> None:
        expect(page.locator("main")).to_contain_text(text)
        page.screenshot(path=pictures / f"{name}-{look}.png", full_page=True)
        assert page.evaluate(OVERFLOW) <= 0, f"{name} is wider than the {look} window"
        assert (page.evaluate(BRIGHTNESS) < 128) == ("dark" in look), f"{name} is not {look}"
        assert page.locator("main img, script").count() == 0, f"{name} has taken content for markup"

    def follow(name: str) -> None:
        page.get_by_role("link", name=name, exact=True).first.click()

    page.goto(url)
    check("index", "shop/lake/daily_revenue")
    follow("invoices")
    check("schema", "DECIMAL(10,2)")
    follow("History")
    check("history", "MERGE")
    page.get_by_role("row").filter(has_text="MERGE").get_by_role("link", name="diff").click()
    page.get_by_label("Key").fill("id")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".changed")).to_have_text(["open", "paid", "open", "paid"])
    check("diff", "5 rows")
    follow("Rows")
    page.get_by_label("Where").fill("id < 1009 OR id > 2000")
    page.get_by_label("Where").press("Enter")
    check("rows", "<img src=x onerror=alert(1)>")
    page.get_by_label("Version").fill("0")
    page.get_by_role("button", name="Show").click()
    expect(page.locator("main")).to_contain_text("8 rows")
    follow("Files")
    check("files", "region=north")
    follow("Doctor")
    check("doctor", "time travel reaches back")
    follow("Tarn")
    follow("shop")
    check("pipeline", "has_customer")
    page.locator(".graph a").filter(has_text="daily_revenue").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("shop/lake/daily_revenue")


def main(url: str, pictures: Path) -> None:
    pictures.mkdir(exist_ok=True)
    faults: list[str] = []
    requests: list[str] = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
        for scheme in ("light", "dark"):
            for size, (width, height) in SIZES.items():
                page = browser.new_page(viewport={"width": width, "height": height}, color_scheme=scheme)
                page.on("console", lambda message: faults.append(message.text))
                page.on("dialog", lambda dialog: faults.append(f"a script ran: {dialog.message}"))
                page.on("request", lambda request: requests.append(request.url))
                tour(page, url, pictures, f"{scheme}-{size}")
    faults += [request for request in requests if not request.startswith(url)]
    assert not faults, faults


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
