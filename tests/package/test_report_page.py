"""The report in a real browser."""

import shutil

import pandas as pd
import pytest
from PIL import Image, ImageSequence
from playwright.sync_api import sync_playwright

import visuomotor as vm
from visuomotor.analysis.report.sections import Animation, Listing, ReportTable, Section
from visuomotor.reporting.page import write_report

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if path is None:
        pytest.skip("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


def test_a_runs_report_is_whole_without_a_network(browser, tmp_path):
    vm.run("reach-in-depth", set={"protocol.repeats": 3, "electrode.units": 30}, out=tmp_path / "run", jobs=1)
    alone = shutil.move(tmp_path / "run/report.html", tmp_path / "alone.html")
    page, requests, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(alone.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [alone.as_uri()] and not errors
    headings = page.locator("h2").all_inner_texts()
    assert [*headings[:3], headings[-1]] == ["The task", "The circuits", "Findings", "Methods"]
    assert {"Model beside monkey", "Example cells", "Population curves"} <= set(headings)
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) >= 8 and min(widths) > 500
    page.get_by_text("Parameters", exact=True).click()
    assert page.get_by_role("cell", name="circuit.v6a.tau_membrane").is_visible()
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_users_text_stays_text(browser, tmp_path):
    text = '"><b id="injected">bold</b>'
    parts = [text, ReportTable(pd.DataFrame({text: [text], "verdict": [text]}), text), Listing(text, text)]
    write_report(tmp_path / "page.html", text, text, [Section(text, parts)])
    page = browser.new_page(offline=True)
    page.goto((tmp_path / "page.html").as_uri())
    assert page.locator("#injected").count() == 0 and page.locator("h1").inner_text() == text


def test_an_animation_keeps_its_frames_and_their_time(tmp_path):
    frames = [Image.new("RGB", (16, 16), (grey,) * 3) for grey in (0, 120, 240)]
    section = Section("Film", [Animation("../a film", frames, 0.2, "Three greys")])
    write_report(tmp_path / "page.html", "Title", "", [section], tmp_path / "figures")
    assert (tmp_path / "page.html").read_text().count('<img src="data:image/webp') == 1
    with Image.open(tmp_path / "figures/-a-film.webp") as film:
        shown = [
            (frame.getpixel((8, 8))[0], frame.info["duration"]) for frame in ImageSequence.Iterator(film)
        ]
    assert shown == [(pytest.approx(grey, abs=3), 200) for grey in (0, 120, 240)]
