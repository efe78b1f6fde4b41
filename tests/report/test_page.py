"""report.html in headless Chromium."""

import shutil

import numpy as np
import pytest

from argand import jobs

HOSTILE = [
    "<script>alert(1)</script>",
    "=1+1",
    "$x$",
    "心电图",
    '"><img src=x>',
    "{{ 7 * 7 }}" + "w" * 60,
]
TARGETS = {
    "two classes": np.arange(300) % 2,
    "hostile labels": np.array(HOSTILE * 50),
    "100 classes": np.array([f"<b>{k % 100}" for k in range(300)]),
    "a quantity": 1e30 * np.sin(np.arange(300.0)),
}
# The elements whose boxes stick out of their section, other than those in a scrolling table.
OUTSIDE = """() => [...document.querySelectorAll('main > * *:not(.scroll *)')].filter(e => {
    const box = e.getBoundingClientRect(), card = e.closest('main > *').getBoundingClientRect();
    return box.width && (box.left < card.left || box.right > card.right);
}).map(e => e.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.mark.parametrize("case", TARGETS)
def test_the_page_shows_the_result_at_any_width(browser, tmp_path, case):
    y, random = TARGETS[case], np.random.default_rng(0)
    kind = np.unique(y, return_inverse=True)[1]
    X = random.normal(size=(300, 16)).cumsum(1) + 4 * kind[:, None] / kind.max()
    np.savez(tmp_path / "<i>rows.npz", X=X, y=y)
    options = jobs.FitOptions(description=HOSTILE[0])
    result = jobs.fit(tmp_path / "<i>rows.npz", tmp_path / "m", options=options)

    page, requests, faults = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: faults.append(message.text))
    page.goto((tmp_path / "m/report.html").as_uri())
    assert (len(requests), faults) == (1, [])
    assert page.locator("script, img, link, a").count() == 0
    assert page.inner_text("h1").split() == " ".join(result.sentences).split()
    assert HOSTILE[0] in page.inner_text("header")
    assert "<i>rows.npz" in page.inner_text("#data")
    sections = page.eval_on_selector_all("section", "all => all.map(section => section.id)")
    assert sections == [
        "errors",
        "certificate",
        "frequencies",
        "margins",
        "layers",
        "bounds",
        "data",
    ]
    assert "independent" in page.inner_text("#certificate")
    assert all(bound.name in page.inner_text("#bounds") for bound in result.bounds)
    assert page.locator("#layers .scroll tbody tr").count() == len(result.analysis["layers"])

    if case == "a quantity":
        assert page.get_attribute("#errors .dots", "d").count("M") == result.test_rows
    elif case == "100 classes":
        cells = page.locator("#errors rect title").all_text_contents()
        assert sum(int(cell.rpartition(": ")[2]) for cell in cells) == result.test_rows
    else:
        assert page.locator("#errors th[scope=row]").all_inner_texts() == sorted(set(map(str, y)))
        wrong = sum(map(int, page.locator("#errors td.wrong").all_inner_texts()))
        assert wrong == round(result.test_error * result.test_rows)

    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(OUTSIDE) == []
