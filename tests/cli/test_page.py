"""`lanner profile --html`, in a real browser."""

import html
import itertools
import json
import re
import shutil
import subprocess

import numpy as np

from tests import support

HOSTILE = "</title></svg></td><img src=x onerror=alert(1)><script>alert(2)</script>\"'&amp;é"

# The page forbids scripts, so another one looks at it, as it was laid out.
LOOK = """<!DOCTYPE html><iframe src=page.html width=1400 height=900></iframe><pre></pre><script>
onload = () => {
  const page = document.querySelector("iframe").contentDocument;
  const all = (selector, read) => [...page.querySelectorAll(selector)].map(read);
  const box = each => each.getBoundingClientRect().toJSON();
  document.querySelector("pre").textContent = JSON.stringify({
    tags: all("*", each => each.localName),
    loads: page.defaultView.performance.getEntriesByType("resource").length,
    rows: all("tr[id]", each => ({
      ...box(each), cells: [...each.cells].map(cell => cell.textContent.trim()),
    })),
    dots: all("circle", box),
    lines: all("path", box),
    blocks: all("rect.result, rect.scratch", box),
  });
};
</script>"""


def look_at(folder):
    browser = shutil.which("chromium")
    support.require(browser, "it needs Chromium")
    (folder / "look.html").write_text(LOOK)
    quiet = "--disable-background-networking", "--disable-component-update", "--no-first-run"
    words = [browser, "--headless", "--no-sandbox", "--allow-file-access-from-files", *quiet]
    words += [
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        f"--user-data-dir={folder}/profile",
    ]
    done = subprocess.run(
        [*words, "--dump-dom", (folder / "look.html").as_uri()],
        env={"PATH": "/usr/bin:/bin", "HOME": str(folder)},
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", done.stdout, re.S)[1]))


def overlap(a, b):
    across = min(a["right"], b["right"]) - max(a["left"], b["left"])
    return min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) > 2


def test_the_page_shows_the_graph_the_times_and_the_plan(shell):
    model = shell.model(
        """(float[64, 64] x) => (float[64, 64] y)
           { a = MatMul(x, w) b = MatMul(a, w) c = MatMul(b, w) y = Gemm(c, w, a) }""",
        rename={"b": HOSTILE},
        w=np.ones((64, 64), np.float32),
    )
    steps = shell.json("profile", model, "--runs", "1", "--html", "page.html")["steps"]
    page = look_at(shell.folder)
    assert not {"script", "img"} & set(page["tags"])
    assert page["loads"] == 0
    assert [row["cells"][-1] for row in page["rows"]] == ["a", HOSTILE, "c", "y"]
    assert [row["cells"][1] for row in page["rows"]] == [
        f"{each['seconds'] * 1e3:.3f}" for each in steps
    ]
    for row, dot in zip(page["rows"], page["dots"], strict=True):
        assert row["top"] < dot["top"] < dot["bottom"] < row["bottom"]
    assert len(page["lines"]) == 4
    assert [round(each["height"] / 22) for each in page["blocks"]] == [4, 2, 2]
    assert not any(itertools.starmap(overlap, itertools.combinations(page["blocks"], 2)))


def test_a_page_that_cannot_be_written(shell, relu):
    assert "cannot write absent/page" in shell.error(
        1, "profile", relu, "--runs", "1", "--html", "absent/page"
    )
