"""The general pages' examples, as written but for fewer scenarios and a brief training. Other pages have own tests."""

import re
import shlex
import subprocess
import sys

import backtesting
import backtrader
import numpy as np
import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import synthgen
from synthgen.cli import app
from synthgen.models import training
from tests.commands import command
from tests.markets import simulated_bars
from tests.pages import ROOT, blocks

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def bars():
    times = pd.bdate_range("2018-01-01", periods=700)
    return simulated_bars(4, times=times).replace({"symbol": {"S00": "AAPL", "S01": "JPM"}})


@pytest.fixture(scope="module")
def model(bars):
    return synthgen.fit(bars, "hawkes")


@pytest.fixture
def desk(bars, tmp_path, monkeypatch):
    """A folder of prices. A full training would take a minute for each example, so the quick model is fitted."""
    fit_model = training.fit_model
    monkeypatch.setattr(training, "fit_model", lambda history, _, **rest: fit_model(history, "hawkes", **rest))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "prices").mkdir()
    for symbol, rows in bars.groupby("symbol"):
        rows.drop(columns="symbol").to_csv(f"prices/{symbol}.csv", index=False)


def fewer(code):
    return re.sub(r"(scenarios[ =])[\d_]{3,}", r"\g<1>32", code)


def run_commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines() if line.startswith("synthgen ")]
    for line in lines:
        words, piped, _ = fewer(line).partition(" | ")
        arguments = shlex.split(words, comments=True)[1:]
        if piped:
            reader = f"import pyarrow, sys\n{blocks(page, 'python')[-1].replace('...', 'print(len(batch))')}"
            sent = subprocess.run(command(*arguments), capture_output=True, check=True).stdout
            assert int(subprocess.check_output([sys.executable, "-c", reader], input=sent).split()[0]) > 0
        else:
            result = CliRunner().invoke(app, arguments, catch_exceptions=False)
            assert result.exit_code == 0, result.output
    return len(lines)


def run_python(code, **names):
    exec(fewer("\n".join(code)), names)
    return names


def test_the_readme(desk, tmp_path):
    assert run_commands("README.md") == 4
    assert (tmp_path / "run/reports/report.html").exists()
    assert len(run_python(blocks("README.md", "python"))["frame"]) == 32 * 252 * 4


def test_the_readme_takes_its_cluster_commands_from_pages_that_are_run():
    tested = "".join(blocks("spark.md", "sh") + blocks("clusters.md", "sh")).splitlines()
    assert set(blocks("README.md", "sh")[-1].splitlines()) < set(tested)


def test_commands_and_python(desk, bars, tmp_path, monkeypatch):
    assert run_commands("cli.md") == 4
    assert synthgen.verify("crash").controls["volatility"] == 2
    (tmp_path / "python").mkdir()
    monkeypatch.chdir("python")
    assert len(run_python(blocks("cli.md", "python"), bars=bars)["stressed"]) == 100 * 60 * 4


def test_the_graph(desk):
    assert run_commands("graph.md") == 2
    events, held_out = (list(np.sort(np.random.default_rng(seed).uniform(0, 500, (2, 400)))) for seed in (0, 1))
    names = run_python(blocks("graph.md", "python"), events=events, held_out=held_out)
    assert (len(names["larger"].symbols), names["fit"].adjacency.shape) == (5000, (2, 2))


def test_evaluation(desk, bars, model, tmp_path):
    model.write("run", 2, 150, workers=1)
    assert run_commands("evaluation.md") == 2
    run_python(blocks("evaluation.md", "python"), synthgen=synthgen, real=bars, synthetic="run")
    assert (tmp_path / "today.html").exists() and (tmp_path / "report.html").exists()


def test_export_and_stream(desk, model):
    class Holding(backtesting.Strategy):
        def init(self):
            pass

        def next(self):
            self.position or self.buy()

    model.save("model")
    model.write("run", 16, 60, workers=1)
    assert run_commands("export.md") == 6
    given = {"backtesting": backtesting, "backtrader": backtrader, "pandas": pd, "cerebro": backtrader.Cerebro()}
    names = run_python(blocks("export.md", "python")[:1], MyStrategy=Holding, **given)
    names["cerebro"].run()
    assert len(names["bars"]) == len(names["prices"]) == len(names["cerebro"].datas[0]) == 60


@every_page
def test_some_test_reads_each_kind_of_example(page):
    """But for the figures, whose benchmarks need data that is not ours to ship."""
    tests = "".join(path.read_text("utf-8") for path in ROOT.glob("tests/**/*.py"))
    tests = re.sub(r'run_commands\((".*?")', r'blocks(\1, "sh"', tests)
    for language in re.findall(r"^```(\w+)", page.read_text("utf-8"), re.MULTILINE):
        assert f'blocks("{page.name}", "{language}")' in tests or page.name == "figures.md"


@every_page
def test_the_options_and_benchmarks_named_exist(page):
    """Also in the examples that cannot be run here, and in running text."""
    text, commands = page.read_text("utf-8").replace("\\\n", ""), get_command(app).commands
    for name, words in re.findall(rf"(?:synthgen |`)({'|'.join(commands)}) ([^`\n|#]*)", text):
        own = getattr(commands[name], "commands", {name: commands[name]}).values()
        known = {flag for one in own for option in one.params for flag in option.opts + option.secondary_opts}
        assert set(re.findall(r"--[\w-]+", words)) <= known, f"{name} {words}"
    for script in re.findall(r"benchmarks/\w+\.py", text):
        assert (ROOT / script).exists(), script


@every_page
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], name
