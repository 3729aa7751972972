"""From bars as read to a History: aligned, repaired and adjusted, with a record of each change."""

from fractions import Fraction
from functools import partial

import numpy as np

from synthgen.errors import SynthgenError
from synthgen.market import repair, splits
from synthgen.market.files.bars import Bars
from synthgen.market.history import History
from synthgen.market.notes import Notes
from synthgen.market.options import PRICES, ReadOptions
from synthgen.market.panel import Panel, build_panel, in_threads
from synthgen.market.ticks import find_tick
from synthgen.market.timeline import Timeline, build_timeline
from synthgen.market.zones import to_wall

CRASH = 1.4  # a jump of this factor that is not a split is worth a note


def clean(tables: list[Bars], options: ReadOptions, notes: Notes) -> History:
    timeline = build_timeline(tables, options.calendar, notes)
    panel = build_panel(tables, timeline, notes)
    numbers, calendar = range(len(panel.symbols)), timeline.calendar
    signed = in_threads(lambda symbol: bool(np.fmin.reduce(panel.fields["close"][symbol]) < 0), numbers)
    longest_rest = 60 if calendar.intraday else 9

    def mask(symbol: int) -> tuple[int, ...]:
        series = panel.series(symbol)
        fields = (series[name] for name in ("high", "low", "close", "volume"))
        return repair.mask_false_bars(*fields, signed[symbol], longest_rest)

    _note_counts(notes, repair.MASK_NOTES, in_threads(mask, numbers), panel)
    ticks = np.array([_tick(panel, symbol, 1000 if calendar.intraday else 250) for symbol in numbers])
    _adjust(panel, timeline, signed, options.detect_splits, notes)
    mended = in_threads(lambda s: repair.mend_prices(*(panel.fields[name][s] for name in PRICES), signed[s]), numbers)
    _note_counts(notes, repair.MEND_NOTES, mended, panel)
    channels = _channels(panel, notes)
    prices = (panel.fields[name].T for name in PRICES)
    times = timeline.times.view("datetime64[us]")
    return History(panel.symbols, times, *prices, channels, ticks, calendar, notes.lines())  # type: ignore[call-arg, arg-type]


def _note_counts(notes: Notes, lines: tuple[str, ...], counts: list, panel: Panel) -> None:
    for line, each in zip(lines, zip(*counts, strict=True), strict=True):
        notes.count_each(line, each, panel.symbols)


def _tick(panel: Panel, symbol: int, bars: int) -> float:
    series = panel.series(symbol)
    recent = np.flatnonzero(~np.isnan(series["close"]))[-bars:]
    if not len(recent):
        raise SynthgenError(f"Every close of {panel.symbols[symbol]} is zero. Remove that symbol from the input.")
    return find_tick(np.array([series[name][recent] for name in PRICES]))


def _adjust(panel: Panel, timeline: Timeline, signed: list[bool], detect: bool, notes: Notes) -> None:
    calendar, close = timeline.calendar, panel.fields["close"]
    openings = calendar.positions(timeline.times.view("datetime64[us]")).opening
    changed = in_threads(lambda symbol: splits.apply_adjusted_close(panel.series(symbol)), range(len(panel.symbols)))
    notes.count_each("Symbols scaled by their adjusted close", map(bool, changed), panel.symbols)
    if not detect or (all(stop for _, stop in calendar.week) and not calendar.period):
        return  # shares do not trade seven days a week

    def may_split(symbol: int) -> bool:
        has_interest = "open_interest" in panel.fields and (panel.fields["open_interest"][symbol] > 0).any()
        return changed[symbol] is None and not (signed[symbol] or has_interest or panel.symbols[symbol].endswith("=F"))

    def market_move(bar: int, before: int) -> float:
        first = panel.fields["open"][:, bar]
        moves = np.where(first > 0, first, close[:, bar]) / close[:, before]
        moves = moves[np.isfinite(moves) & (moves > 0.7) & (moves < 1.3)]
        return float(np.median(moves)) if len(moves) > 2 else 1.0

    shares = list(filter(may_split, range(len(panel.symbols))))
    found = in_threads(lambda symbol: splits.find_jumps(panel.series(symbol), openings), shares)
    for symbol, jumps in zip(shares, found, strict=True):
        series = panel.series(symbol)
        for bar, before in jumps:
            with np.errstate(all="ignore"):
                ratio = splits.split_ratio(series, openings, bar, before, partial(market_move, bar, before))
            day = to_wall(timeline.times[[bar]], calendar.zone).view("datetime64[us]").astype("datetime64[D]")[0]
            move = close[symbol, bar] / close[symbol, before]
            if ratio:
                splits.apply_split(series, bar, before, ratio)
                new, old = Fraction(ratio).limit_denominator(1000).as_integer_ratio()
                notes.count("Splits found and adjusted", 1, f"{panel.symbols[symbol]} {new}:{old} on {day}")
            elif max(move, 1 / move) > CRASH:
                notes.count("Large jumps kept as real moves", 1, f"{panel.symbols[symbol]} {move - 1:+.0%} on {day}")


def _channels(panel: Panel, notes: Notes) -> dict[str, np.ndarray]:
    channels, close = {}, panel.fields["close"]
    for name, line in repair.CHANNEL_NOTES.items():
        if (values := panel.fields.get(name)) is None:
            continue
        mend = partial(repair.mend_channel, carry=name != "volume")
        mended, filled = np.array(in_threads(lambda rows, mend=mend: mend(*rows), zip(values, close, strict=True))).T
        notes.count_each(line, mended * filled, panel.symbols)
        if name == "volume" or filled.any():
            channels[name] = values.T
            notes.count_each(f"Symbols with no {name.replace('_', ' ')}, which stays zero", 1 - filled, panel.symbols)
    return channels
