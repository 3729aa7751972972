"""The walk forward learns from the past alone, resumes, and calls a miss a miss."""

import json
from dataclasses import replace

import numpy as np
import pytest

from synthgen.api.backtesting import run_experiment
from synthgen.backtest.experiment.findings import Findings
from synthgen.backtest.experiment.fold import run_fold
from synthgen.backtest.experiment.protocol import ARMS, STRATEGIES, Protocol
from synthgen.cli import app
from synthgen.errors import SynthgenError
from synthgen.market import read_history
from tests.markets import simulated_bars

QUICK = {"folds": 2, "scenarios": 2, "model": "hawkes"}


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr("synthgen.backtest.experiment.protocol.RESAMPLES", 200)


def test_choices_do_not_depend_on_the_fold_that_scores_them(daily_bars):
    history, protocol = read_history(daily_bars), Protocol(**QUICK)
    fold = protocol.test_bars(600)[0]
    growth = np.exp(0.01 * (np.arange(600) - fold.start + 1).clip(0))[:, None]
    boom = replace(history, **{name: getattr(history, name) * growth for name in ("open", "high", "low", "close")})
    one, other = run_fold(history, protocol, 0), run_fold(boom, protocol, 0)
    assert one["choices"] == other["choices"]
    assert len({str(choices) for choices in one["choices"].values()}) == len(ARMS)
    assert np.shape(one["returns"]["real"]) == (len(STRATEGIES), len(fold))
    np.testing.assert_allclose(np.add(other["benchmark"], 1), np.add(one["benchmark"], 1) * np.exp(0.01))


def test_the_command_resumes_and_keeps_to_its_protocol(daily_bars, tmp_path, capsys):
    daily_bars.to_parquet(bars := tmp_path / "bars.parquet")
    out = tmp_path / "out"
    whole = run_experiment(bars, out, workers=1, **QUICK)
    assert "survivors" in str(whole)
    (out / "fold-1.json").unlink()
    kept = (out / "fold-0.json").stat().st_mtime_ns
    options = [f"--{name}={value}" for name, value in QUICK.items()]
    app(["experiment", str(bars), "--out", str(out), "--json", *options], standalone_mode=False)
    assert json.loads(capsys.readouterr().out)["scores"] == whole.to_dict()["scores"]
    assert (out / "fold-0.json").stat().st_mtime_ns == kept
    for source, folder, changes, message in [
        (bars, out, {"cost_bps": 0}, "another cost_bps"),
        (simulated_bars(seed=5), out, {}, "another history"),
        (bars, tmp_path, {}, "something other than an experiment"),
        (bars, tmp_path / "new", {"folds": 50}, "50 folds need"),
    ]:
        with pytest.raises(SynthgenError, match=message):
            run_experiment(source, folder, **QUICK | changes)


@pytest.mark.parametrize(("gain", "noise", "met"), [(0.05, 0.0005, True), (0.005, 0, False), (0.05, 0.02, False)])
def test_a_target_is_met_only_by_a_gain_that_is_both_large_and_sure(gain, noise, met):
    rng = np.random.default_rng(0)
    market, luck = rng.normal(0, 0.01, 500), rng.normal(0, noise, 500)
    real = np.tile(market - market.mean(), (len(STRATEGIES), 1))
    synthetic = real + gain / 252 + luck - luck.mean() + noise**2 / 2
    fold = {"returns": {"real": real, "synthetic": synthetic, "bootstrap": real}, "benchmark": market}
    findings = Findings.of([fold], 252)
    assert [target["met"] for target in findings.targets] == [met, met, False]
    assert findings.targets[0]["estimate"] == pytest.approx(gain, abs=0.015)
    assert not findings.scores.xs("bootstrap - real", level="arm").any(axis=None)
