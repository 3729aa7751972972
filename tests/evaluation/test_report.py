"""The report in a real browser, and the command that writes it."""

import html
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from synthgen.dataset.verify import verify
from synthgen.errors import SynthgenError
from synthgen.evaluation import evaluate, scenarios
from synthgen.evaluation.report.network import MOST_EDGES, MOST_NODES, lay_out
from synthgen.influence.graph import InfluenceGraph
from synthgen.market import read_history
from synthgen.sampling.controls import Controls
from synthgen.sampling.layout import BLOCK
from tests.evaluation.generators import true_process
from tests.markets import simulated_bars

NAMES = ("</script><i id=x>", r"$\frac{&$", "\"{{ 7*7 }}'", "日経\x01")
PROBE = """<script>addEventListener("load", () => {
  const all = (selector) => [...document.querySelectorAll(selector)];
  const rows = () => all(".edges tr[data-source]").filter((row) => row.checkVisibility())
    .map((row) => [row.cells[0].textContent, row.cells[1].textContent]);
  const node = all(".node").find((node) => node.querySelector("title").textContent.startsWith("$"));
  const after = (...events) => (events.forEach((name) => node.dispatchEvent(new MouseEvent(name))), rows());
  document.body.dataset.probe = JSON.stringify({
    headline: all("h1")[0].textContent,
    sections: all("section").map((section) => section.id),
    images: all("img").map((image) => image.naturalWidth > 0 && image.src.startsWith("data:")),
    injected: all("#x").length,
    fetched: performance.getEntriesByType("resource").length,
    overflow: document.documentElement.scrollWidth > innerWidth,
    hovered: after("mouseenter"), left: after("mouseleave"), held: after("click", "mouseleave"),
  });
});</script>"""


def probe_in_browser(page, folder):
    browser = shutil.which("chromium")
    if not browser and not os.environ.get("CI"):
        pytest.skip("Chromium is not on PATH")
    assert browser, "CI needs Chromium on PATH"
    probed = folder / "probed.html"
    probed.write_text(page.read_text("utf-8").replace("</body>", PROBE + "</body>"), "utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom window-size=1200,900"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    command = [browser, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={folder / 'user'}", probed.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, check=True).stdout
    return json.loads(html.unescape(re.search('data-probe="([^"]*)"', dom)[1]))


def test_the_report_renders_with_awkward_names_and_its_graph_responds(tmp_path):
    def named(bars):
        return bars.assign(symbol=bars.symbol.map({f"S{k:02}": name for k, name in enumerate(NAMES)}))

    history = replace(read_history(simulated_bars(4, 400)), symbols=NAMES)
    evaluation = evaluate(history, named(true_process(symbols=4, bars=400)))
    graph = InfluenceGraph(NAMES, [0, 1, 0], [1, 2, 2], [0.3, 0.2, 0.1], [1e-6, 1e-4, 1e-3])
    seen = probe_in_browser(replace(evaluation, graph=graph).write_report(tmp_path / "report.html"), tmp_path)

    assert evaluation.verdict.startswith(seen["headline"])
    assert " ".join(seen["sections"]) == "paths facts correlations influence distances learning risk soundness scores"
    assert len(seen["images"]) > 30 and all(seen["images"])
    assert not (seen["injected"] or seen["fetched"] or seen["overflow"])
    assert seen["hovered"] == seen["held"] == [[NAMES[0], NAMES[1]], [NAMES[1], NAMES[2]]]
    assert len(seen["left"]) == 3


def test_a_large_graph_shows_its_strongest_edges():
    source, target = np.nonzero(~np.eye(200, dtype=bool))
    graph = InfluenceGraph(tuple(map(str, range(200))), source, target, 1 + 2 * source + target, np.zeros(len(source)))
    nodes, edges = lay_out(graph)
    assert (len(nodes), len(edges)) == (MOST_NODES, MOST_EDGES)
    assert (nodes[edges[0].source].symbol, nodes[edges[0].target].symbol) == ("199", "198")


def test_a_report_never_overwrites_data(tmp_path):
    evaluation = evaluate(read_history(simulated_bars(2, 60)), true_process(2, symbols=2, bars=20))
    (data := tmp_path / "bars.csv").write_text("prices")
    with pytest.raises(SynthgenError, match=r"ends in \.html"):
        evaluation.write_report(data)
    with pytest.raises(SynthgenError, match="Cannot write the report"):
        evaluation.write_report(data / "report.html")
    assert data.read_text() == "prices"


def test_the_command_prints_json_writes_the_report_and_needs_no_torch(daily_bars, daily_model, tmp_path):
    folder = daily_model.write(tmp_path / "dataset", 20, 300, 1, workers=1).folder.local
    files = [tmp_path / f"{symbol}.csv" for symbol in daily_bars.symbol.unique()]
    for file in files:
        daily_bars[daily_bars.symbol == file.stem].to_csv(file, index=False)
    command = [sys.executable, "-X", "importtime", "-c", "from synthgen.cli import main; main()", "evaluate"]
    done = subprocess.run([*command, *files, folder, "--json"], capture_output=True, text=True, check=True)
    result = json.loads(done.stdout)
    assert result["sample"] == {
        "symbols": ["S00", "S01", "S02", "S03"],
        "scenarios": 20,
        "bars": 300,
        "history_bars": 600,
    }
    assert result["scores"]["bar validity"]["status"] == "pass"
    assert result["verdict"].partition(". ")[0] in (folder / "reports" / "report.html").read_text("utf-8")
    assert not re.search(r"\| +torch$", done.stderr, re.MULTILINE)
    verify(folder)


def test_a_dataset_is_sampled_and_its_stress_is_named(daily_bars, daily_model, tmp_path, monkeypatch):
    dataset = daily_model.write(
        tmp_path / "dataset", 20 * BLOCK, 50, 1, Controls(volatility=2), workers=1, shard_rows=BLOCK * 4 * 50
    )
    sorted((dataset.folder.local / "bars").iterdir())[1].unlink()  # a shard that the sample has no need of
    evaluation = evaluate(read_history(daily_bars), dataset)
    assert len(evaluation.sample.synthetic) == 32
    assert evaluation.notes[0].endswith("differ from history in: volatility.")
    np.testing.assert_array_equal(
        evaluation.sample.synthetic[-1].close.T.ravel(), dataset.read([20 * BLOCK - 1])["close"]
    )

    monkeypatch.setattr(scenarios, "MOST_ROWS_DECODED", BLOCK * 4 * 30)
    sample = evaluate(read_history(daily_bars), dataset).sample
    assert (len(sample.synthetic), sample.bars) == (BLOCK, 30)
