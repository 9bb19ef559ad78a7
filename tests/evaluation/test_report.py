import json
import re
import shutil

import pytest
from playwright.sync_api import sync_playwright

import yolov1
from tests.support import SHAPES, perfect_results, shapes_dataset, write
from yolov1.datasets.reading import read_dataset

BROWSER = (
    shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
)
NAMES = ("<script>", '"><img src=x onerror=alert(1)>', "{{ 7 * 7 }}")


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_the_report_in_a_browser(cli, tmp_path):
    data = shapes_dataset(tmp_path / "d", "coco", NAMES, test=8)
    perfect = perfect_results(read_dataset(data).splits["test"], NAMES)
    flawed = [{**r, "category_name": NAMES[0]} for r in perfect[::2]] + perfect[1::2]
    files = [
        write(tmp_path / name, json.dumps(r))
        for name, r in (("<b>.json", perfect), ("flawed.json", flawed))
    ]
    assert (
        cli(
            "eval", data, "--predictions", files[0], "--predictions", files[1], "--report", "r"
        ).status
        == 0
    )

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "r" / "index.html").as_uri())
        assert len(requests) == 1
        assert page.locator("script, img[src=x]").count() == 0
        assert page.locator("summary").all_inner_texts() == list(NAMES)
        assert page.locator("#scores thead th").all_inner_texts() == ["", "<b>.json", "flawed.json"]
        best, worse = page.locator("#scores tbody tr").first.locator("td").all_inner_texts()
        assert float(worse) < float(best) == 100
        widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
        assert set(widths) == {220}
        for width in (1400, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("pictured", [40, 1])
def test_the_matrix_loses_no_object_to_a_class_that_is_not_pictured(
    tmp_path, monkeypatch, pictured
):
    monkeypatch.setattr("yolov1.evaluation.report.page._CLASSES_PICTURED", pictured)
    data = shapes_dataset(tmp_path / "d", "yolo", test=8)
    write(data / "data.yaml", json.dumps({"test": "test", "names": [*SHAPES, "ghost"]}))
    results = perfect_results(read_dataset(data).splits["test"], SHAPES)
    results[0]["category_name"] = "ghost"
    yolov1.compare(data, [write(tmp_path / "r.json", json.dumps(results))], report=tmp_path)
    page = (tmp_path / "index.html").read_text()
    assert sum(map(int, re.findall(r'%\)">(\d+)</td>', page))) == len(results)
    assert ("<summary>ghost" in page) == (pictured == 40)  # it takes no weak class's last place
