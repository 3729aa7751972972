"""Sets a fitted model to carry on from a chosen point of a history."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from synthgen.errors import SynthgenError
from synthgen.influence.events import detect_events
from synthgen.influence.signals import measure_signals
from synthgen.market.history import History
from synthgen.market.notes import some
from synthgen.models.fitted import FittedModel
from synthgen.models.hawkes import memory_after
from synthgen.models.neural import NeuralDynamics
from synthgen.models.quoting import find_quotes
from synthgen.models.standard import Bars, take_symbols

FEWEST_BARS = 20


def restart(model: FittedModel, history: History, date: Any) -> FittedModel:
    """The network reads the history up to and including `date`; nothing after it is looked at."""
    if missing := [symbol for symbol in model.symbols if symbol not in history.symbols]:
        raise SynthgenError(f"The history lacks the model's {some(missing)}. Give one with all its symbols.")
    if missing := [name for name in model.channels if name not in history.channels]:
        raise SynthgenError(f"The history lacks {missing[0]}, which the model has. Give one with that column.")
    ours, theirs = model.calendar, history.calendar
    if (ours.step, ours.period, ours.zone is None) != (theirs.step, theirs.period, theirs.zone is None):
        raise SynthgenError("The history's interval or time zone differs from the model's. Give bars like its own.")
    history = take_symbols(history, np.array([history.symbols.index(symbol) for symbol in model.symbols]))
    history = history[: len(history.times) if date is None else _bars_until(history, date)]
    history = replace(history, calendar=ours, channels={name: history.channels[name] for name in model.channels})
    if names := some(compress(model.symbols, history.present.sum(0) < FEWEST_BARS)):
        raise SynthgenError(f"By then, {names} had fewer than {FEWEST_BARS} bars to start from. Choose a later date.")
    if (turned := (history.low <= 0).any(0) & (model.quotes.softness == 0)).any():
        raise SynthgenError(f"{model.symbols[turned.argmax()]} has prices of zero or less, unlike the model's. Refit.")

    bars = Bars.of(history, model.quotes.softness)
    quotes = find_quotes(history, bars)._replace(decimals=model.quotes.decimals)
    return replace(model, last_time=history.times[-1], quotes=quotes, dynamics=_caught_up(model, history, bars))


def _caught_up(model: FittedModel, history: History, bars: Bars) -> Any:
    dynamics: Any = model.dynamics
    if isinstance(dynamics, NeuralDynamics):
        from synthgen.models.replay import Replay
        from synthgen.models.step import one_thread, to_numpy, to_torch

        with one_thread():
            _, state = Replay(bars, dynamics.process.scales).run(to_torch(dynamics.process.network))
        return dynamics._replace(state=to_numpy(state))
    events = detect_events(measure_signals(history))
    return dynamics._replace(memory=memory_after(events, dynamics.excitation.rate[0]))


def _bars_until(history: History, date: Any) -> int:
    """A date without a time of day includes that whole day."""
    try:
        moment = pd.Timestamp(date)
    except ValueError as error:
        raise SynthgenError(f"Cannot read the start date {date!r}. Write it as 2020-03-16.") from error
    times = pd.DatetimeIndex(history.times)
    if history.calendar.zone:
        times = times.tz_localize("UTC").tz_convert(moment.tz or history.calendar.zone).tz_localize(None)
    moment = moment.tz_localize(None)
    reached = (times.normalize() if moment == moment.normalize() and ":" not in str(date) else times) <= moment
    if not reached.any() or moment > times[-1]:
        raise SynthgenError(f"{date} lies outside the history, which runs from {times[0]} to {times[-1]}.")
    return int(reached.sum())
