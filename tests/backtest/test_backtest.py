"""Whole backtests: every kind of input, every engine, and the page in docs/."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import synthgen
from synthgen.cli import app
from synthgen.errors import SynthgenError
from tests.clusters.spark import spark_environment
from tests.commands import command, refusal, succeed
from tests.pages import blocks

TREND, EXAMPLE = blocks("backtest.md", "python")


def backtest(*arguments, **options):
    return synthgen.run_backtest(*arguments, **{"workers": 1} | options)


@pytest.fixture
def folder(tmp_path, monkeypatch, daily_bars, daily_dataset, model_folder):
    """The working folder that the docs assume."""
    monkeypatch.chdir(tmp_path)
    daily_bars.to_csv("prices.csv", index=False)
    Path("trend.py").write_text(TREND)
    Path("run").symlink_to(daily_dataset.folder.local)
    Path("model").symlink_to(model_folder)
    return tmp_path


def test_the_contract(folder, daily_bars):
    found = json.loads(succeed("backtest", "prices.csv", "--strategy", "buy-and-hold", "--cost-bps", 0, "--json"))
    close = daily_bars.pivot(index="timestamp", columns="symbol", values="close")
    equity = (close / close.iloc[0]).mean(axis=1)
    assert found["total_return"] == pytest.approx(equity.iloc[-1] - 1)
    assert found["max_drawdown"] == pytest.approx((1 - equity / equity.cummax()).max())
    assert found["sharpe"] == pytest.approx(equity.pct_change().mean() / equity.pct_change().std() * 252**0.5)


def test_the_docs_run(folder, capsys):
    lines = "".join(blocks("backtest.md", "sh")).splitlines()
    for line in lines:
        app([*shlex.split(line, comments=True)[1:], "--workers", "1"], standalone_mode=False)
    exec(EXAMPLE, {})
    printed = capsys.readouterr().out
    assert len(lines) == 4
    assert all(x in printed for x in ("History's percentile", "overfits", "trend(lookback=20)", "Missed", "<lambda>"))
    assert Path("backtest.html").read_text("utf-8").count("data:image/svg") == 4


def test_a_dataset_its_model_and_one_scenario_as_a_file_agree(daily_model, daily_dataset):
    options = {"strategy": ["momentum", lambda past: past.volume[-1] / past.volume[-1].sum()], "slippage": 0.1}
    stored = backtest(daily_dataset, scenarios=18, **options).scenarios
    pd.testing.assert_frame_equal(stored, backtest(daily_model, scenarios=18, bars=300, seed=1, **options).scenarios)
    alone = daily_dataset.read([17]).to_pandas().drop(columns="scenario")
    pd.testing.assert_frame_equal(stored.loc[17], backtest(alone, **options).history)


def test_history_is_compared_like_for_like(intraday_bars, intraday_dataset, daily_bars, daily_dataset):
    result = backtest(intraday_dataset, real=intraday_bars)
    assert (result.bars, result.bars_per_year) == (779, 252 * 13)
    wider = pd.concat([daily_bars, daily_bars[daily_bars.symbol == "S00"].assign(symbol="MORE")])
    result = backtest(daily_dataset, real=wider, bars=200)
    pd.testing.assert_frame_equal(result.history, backtest(daily_bars).history)
    newest = backtest(daily_bars.groupby("symbol").tail(200)).history
    assert len(result.real.stretches.metrics) == 3
    np.testing.assert_allclose(result.real.stretches.metrics[0], newest)
    compared = f"{result.real.stretches.metrics[:, 0, 0].mean():.1%}"
    assert compared in str(result) and re.search(rf"3 stretches</td>\s*<td[^>]*>{compared}\s*<small", result.section())
    with pytest.raises(SynthgenError, match="bars a year"):
        backtest(intraday_dataset, real=daily_bars)


def test_scenarios_list_and_end_their_symbols_when_history_does(daily_bars, daily_dataset):
    def without(bars, symbol, absent):
        return bars[~((bars.symbol == symbol) & bars.groupby("symbol").cumcount().isin(absent))]

    real = without(without(daily_bars, "S00", range(100)), "S01", range(500, 600))
    found = backtest(daily_dataset, real=real, scenarios=2).scenarios  # history's stretches start at bars 300 and 1
    for number, hole in enumerate([("S01", range(200, 300)), ("S00", range(99))]):
        alone = without(daily_dataset.read([number]).to_pandas().drop(columns="scenario"), *hole)
        pd.testing.assert_frame_equal(found.loc[number], backtest(alone).history)


def test_a_thin_intraday_history_is_annualised_by_the_bars_that_it_has(intraday_bars, intraday_dataset):
    times = intraday_bars.timestamp.drop_duplicates().sample(frac=0.75, random_state=0)
    thin = intraday_bars[intraday_bars.timestamp.isin(times)]
    assert backtest(thin).bars_per_year == pytest.approx(0.75 * 252 * 13, rel=0.01)
    assert backtest(intraday_dataset, real=thin).bars_per_year == 252 * 13


def test_results_do_not_depend_on_how_many_scenarios_are_traded_together(daily_dataset, monkeypatch):
    monkeypatch.setattr("synthgen.backtest.runner.CURVES", 20)
    whole = backtest(daily_dataset, ["reversal", "volatility-target"]).synthetic
    monkeypatch.setattr("synthgen.backtest.scenarios.VALUES_AT_ONCE", 3 * 300 * 4)
    in_threes = backtest(daily_dataset, ["reversal", "volatility-target"]).synthetic
    assert whole.curves.shape == (20, 2, 200)
    np.testing.assert_allclose(whole.curves[..., -1], 1 + whole.metrics[:20, :, 0])
    for ours, theirs in zip(whole, in_threes, strict=True):
        np.testing.assert_allclose(ours, theirs)


@pytest.mark.parametrize("engine", ["mpi", "spark"])
def test_a_cluster_gives_the_local_results(engine, folder):
    Path("trend.py").write_text(f"print('loaded')\n{TREND}")
    launcher = [Path(sys.executable).with_name("mpiexec"), "-n", "2"] if engine == "mpi" else []
    arguments = command("backtest", "run", "--strategy", "trend.py:trend", "--json", "--engine", engine)
    environment = os.environ | (spark_environment() if engine == "spark" else {})
    workers = [] if launcher else ["--workers", "2"]
    done = subprocess.run([*launcher, *arguments, *workers], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == backtest("run", "trend.py:trend").to_dict()


def test_a_strategy_that_fails_ends_in_one_line(folder):
    Path("bad.py").write_text("def bad(past):\n    raise ValueError('two\\nlines')\n")
    assert "ValueError: two lines (line 2, in bad)" in refusal("backtest", "run", "--strategy", "bad.py:bad")


def test_names_stay_text_in_both_reports(daily_bars, daily_dataset, tmp_path):
    from synthgen.evaluation import evaluate
    from synthgen.market import read_history

    result = backtest(daily_dataset, lambda past, tag: None, real=daily_bars, parameters={"tag": "<i id=x>"}, bars=9)
    evaluation = evaluate(read_history(daily_bars), daily_dataset.read([0], 30).to_pandas())
    for page in (
        result.write_report(tmp_path / "a.html"),
        evaluation.write_report(tmp_path / "b.html", result.section()),
    ):
        text = page.read_text("utf-8")
        assert "&lt;i id=x&gt;) never traded" in text and "<i id=x>" not in text and '<section id="strategies">' in text


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("prices.csv", {"strategy": "momentun"}, "no strategy 'momentun'"),
        ("prices.csv", {"strategy": "trend.py:other"}, "no function 'other'"),
        ("prices.csv", {"strategy": "prices.csv:f"}, "Cannot run prices.csv"),
        ("prices.csv", {"strategy": "momentum", "parameters": {"lookbak": 5}}, "no.* parameter 'lookbak'"),
        ("prices.csv", {"strategy": "momentum", "parameters": {"lookback": -5}}, "whole number of bars"),
        ("prices.csv", {"strategy": "momentum", "parameters": {"share": 3}}, "share=3"),
        ("prices.csv", {"strategy": "momentum", "parameters": {"lookback": 599}}, "warming up"),
        ("prices.csv", {"strategy": "esg-tilt"}, "Give --esg"),
        ("prices.csv", {"cost_bps": float("nan")}, "--cost-bps is nan"),
        ("prices.csv", {"scenarios": 5}, "need scenarios"),
        ("run", {"seed": 3}, "only to scenarios drawn from a model"),
        ("run", {"scenarios": 41}, "a dataset that has 40"),
        ("run", {"real": "model"}, "real bars"),
        ("run", {"esg": "prices.csv"}, "goes with real bars"),
        (["run", "prices.csv"], {}, "only input"),
        ("model", {"scenarios": 10**8}, "more than 10,000,000 runs"),
    ],
)
def test_refusals(folder, source, options, message):
    with pytest.raises(SynthgenError, match=f"(?i){message}"):
        backtest(source, **options)
