"""Simulated markets and event streams whose true graph is known."""

import numpy as np
import pandas as pd

CARRIERS = ("return", "variance", "log-volatility", "jump")
LAGS = {"next": [1.0], "third": [0, 0, 1.0], "spread": 0.7 ** np.arange(12)}


def planted_market(
    carries="variance",
    lags="next",
    symbols=30,
    bars=6000,
    edges=30,
    strength=1.0,
    hubs=0,
    sectors=0,
    active=1.0,
    seed=0,
):
    """Long-form daily bars with a strong common factor and common volatility, and the set of (source, target) edges.

    carries: one of CARRIERS, or "mixed". Only "return" moves the target's mean; the others carry volatility alone.
    lags: a key of LAGS. hubs: if given, all edges leave this many symbols.
    sectors: groups (symbol number modulo this) that share a factor with its own volatility.
    active: the share of the history, from its start, in which the edges work.
    """
    rng = np.random.default_rng(seed)
    pairs = [(source, target) for source in range(hubs or symbols) for target in range(symbols) if source != target]
    pairs = [pairs[k] for k in rng.choice(len(pairs), edges, replace=False)]
    links = {carrier: np.zeros((symbols, symbols)) for carrier in CARRIERS}
    for number, (source, target) in enumerate(pairs):
        links[CARRIERS[number % len(CARRIERS)] if carries == "mixed" else carries][target, source] = strength
    links["return"] *= rng.choice([1, 1, 1, -1], (symbols, symbols))
    kernel = np.array(LAGS[lags]) / np.linalg.norm(LAGS[lags])

    def persistent(columns, size):
        log_volatility = size * np.sqrt(1 - 0.97**2) * rng.standard_normal((bars, columns))
        for bar in range(1, bars):
            log_volatility[bar] += 0.97 * log_volatility[bar - 1]
        return log_volatility

    def heavy(columns):
        return rng.standard_t(6, (bars, columns)) / np.sqrt(1.5)

    common = persistent(1, 0.45)
    volatility = np.exp(common * rng.uniform(0.7, 1.3, symbols) + persistent(symbols, 0.15))
    factor = 1.2 * np.exp(common) * heavy(1) * rng.uniform(0.6, 1.4, symbols)
    if sectors:
        sector, storms = np.arange(symbols) % sectors, persistent(sectors, 0.3)
        factor += (0.7 * np.exp(common + storms) * heavy(sectors))[:, sector]
        volatility *= np.exp(storms[:, sector])

    shock, own = heavy(symbols), np.zeros((bars, symbols))
    jumped, chance = np.zeros((bars, symbols)), rng.uniform(size=(bars, symbols))
    jump = rng.choice([-1, 1], (bars, symbols)) * rng.uniform(3, 5, (bars, symbols)) * (carries in ("jump", "mixed"))
    for bar in range(len(kernel), bars):
        past, weights = slice(bar - len(kernel), bar), kernel[::-1] * (bar < active * bars)
        variance = 1 + 0.2 * links["variance"] @ (weights @ shock[past] ** 2)
        scale = np.sqrt(variance) * np.exp(0.17 * links["log-volatility"] @ (weights @ np.abs(shock[past]).clip(0, 4)))
        jumped[bar] = chance[bar] < 0.015 + 0.3 * links["jump"] @ (weights @ jumped[past]) / kernel.sum() ** 0.5
        own[bar] = scale * shock[bar] + jumped[bar] * jump[bar] + 0.15 * links["return"] @ (weights @ own[past])
        volatility[bar] *= scale
        own[bar] /= scale

    returns = 0.007 * (factor + volatility * own)
    close = 100 * np.exp(np.cumsum(returns, axis=0))
    open_ = close * np.exp(-0.8 * returns + 0.001 * rng.standard_normal(returns.shape))
    wicks = np.exp(0.003 * volatility * rng.exponential(size=(2, bars, symbols)))
    columns = {
        "open": open_,
        "high": np.maximum(open_, close) * wicks[0],
        "low": np.minimum(open_, close) / wicks[1],
        "close": close,
        "volume": (1e6 * np.exp(common + 0.1 * np.abs(own) + 0.3 * rng.standard_normal(own.shape))).astype(np.int64),
    }
    names = [f"S{number:02}" for number in range(symbols)]
    times = pd.bdate_range("2000-01-03", periods=bars, unit="us")
    frame = pd.DataFrame({"symbol": np.repeat(names, bars), "timestamp": np.tile(times, symbols)})
    frame = frame.assign(**{name: values.T.ravel() for name, values in columns.items()})
    return frame, {(names[source], names[target]) for source, target in pairs}


def edge_set(graph):
    return set(graph.to_frame()[["source", "target"]].itertuples(index=False, name=None))


def precision_and_recall(graph, planted):
    found = edge_set(graph)
    return len(found & planted) / max(len(found), 1), len(found & planted) / max(len(planted), 1)


def planted_adjacency(nodes, parents=3, radius=0.6, seed=0):
    """Each node is excited by itself and by a few others; every row sums to `radius`."""
    rng, adjacency = np.random.default_rng(seed), np.eye(nodes)
    for row in adjacency:
        row[rng.choice(nodes, parents, replace=False)] += rng.uniform(0.5, 1.5, parents)
    return radius * adjacency / adjacency.sum(axis=1, keepdims=True)


def hawkes_events(baseline, adjacency, decay, end, seed=0):
    """One array of times a node, drawn a generation at a time: each event has Poisson children."""
    rng = np.random.default_rng(seed)
    generation = [rng.uniform(0, end, rng.poisson(rate * end)) for rate in baseline]
    events = [[times] for times in generation]
    while any(map(len, generation)):
        parents = [
            np.concatenate(
                [[], *(generation[j].repeat(rng.poisson(row[j], len(generation[j]))) for j in row.nonzero()[0])]
            )
            for row in adjacency
        ]
        generation = [times + rng.exponential(1 / decay, len(times)) for times in parents]
        generation = [times[times < end] for times in generation]
        for own, times in zip(events, generation, strict=True):
            own.append(times)
    return [np.sort(np.concatenate(own)) for own in events]
