"""What the classifier sees of a window of whole bars. No feature holds a price level, a volume level or a date."""

import numpy as np

from synthgen.evaluation.tape import Tape

EPSILON = 1e-9
Features = dict[str, np.ndarray]  # each is (windows, symbols), or (windows, 1) where all symbols share it


def window_features(windows: Tape, scale: np.ndarray) -> Features:
    """Describe windows whose fields are (windows, bars, symbols); `scale` is each symbol's usual move.

    A missing bar counts as a flat one, which is fair when both sides miss the same bars.
    """
    present = ~np.isnan(windows.body)
    parts = {
        "return": windows.returns,
        "gap": np.where(windows.overnight[..., None], 0, windows.gap),
        "body": windows.body,
        "upper wick": windows.upper,
        "lower wick": windows.lower,
        "range": windows.range,
    }
    fields = {name: np.nan_to_num(x / scale).astype(np.float32) for name, x in parts.items()}
    volume = np.nan_to_num(windows.volume)
    fields["volume"] = np.log(volume / (volume.mean(1, keepdims=True) + EPSILON) + 0.02).astype(np.float32)
    fields["move size"] = np.abs(fields["return"])

    features = _own(fields) | _links(fields) | _order(fields)
    features["share of zero volume"] = (windows.volume == 0).mean(1)
    if windows.time_of_day.any():
        overnight = np.nan_to_num(np.abs(windows.gap) / scale) * windows.overnight[..., None]
        features["overnight gap"] = overnight.max(1) / (fields["move size"].mean(1) + EPSILON)
        features["time of day"] = windows.time_of_day[:, :1]
    if windows.width > 1:
        features |= _cross_section(fields, present)
    return features


def _unit(x: np.ndarray) -> np.ndarray:
    centred = x - x.mean(1, keepdims=True)
    return centred / (np.sqrt((centred * centred).mean(1, keepdims=True)) + 1e-6)


def _correlation(x: np.ndarray, y: np.ndarray, lag: int = 0) -> np.ndarray:
    return (_unit(x)[:, : x.shape[1] - lag] * _unit(y)[:, lag:]).mean(1)


def _own(fields: Features) -> Features:
    level = fields["move size"].mean(1) + EPSILON
    features = {"volatility": level, "trend": fields["return"].mean(1) / level}
    for name in ("gap", "body", "upper wick", "lower wick", "range"):
        size = np.abs(fields[name])
        features[f"size of {name}"] = size.mean(1) / level
        features[f"unevenness of {name}"] = size.std(1) / (size.mean(1) + EPSILON)
        features[f"share of zero {name}"] = (size < 1e-6).mean(1)
    for name in ("return", "range", "volume"):
        unit = _unit(fields[name])
        features[f"skew of {name}"] = (unit * unit * unit).mean(1)
        features[f"highest {name}"], features[f"lowest {name}"] = unit.max(1), unit.min(1)
    filled = np.abs(fields["body"]) / (fields["range"] + EPSILON)
    features["body's share of range"], features["spread of body's share of range"] = filled.mean(1), filled.std(1)
    features["narrowest range"] = fields["range"].min(1) / (fields["range"].mean(1) + EPSILON)
    features["spread of volume"] = fields["volume"].std(1)
    features["bar-to-bar change of volume"] = np.abs(np.diff(fields["volume"], axis=1)).mean(1)
    return features


def _links(fields: Features) -> Features:
    fields = fields | {
        "gap size": np.abs(fields["gap"]),
        "body size": np.abs(fields["body"]),
        "wicks": fields["upper wick"] + fields["lower wick"],
        "wick imbalance": fields["upper wick"] - fields["lower wick"],
    }
    same_bar = [
        ("gap", "body"),
        ("gap", "wick imbalance"),
        ("body", "wick imbalance"),
        ("gap size", "range"),
        ("body size", "wicks"),
        ("upper wick", "lower wick"),
        ("gap size", "volume"),
        ("body size", "volume"),
        ("wicks", "volume"),
        ("range", "volume"),
        ("return", "volume"),
    ]
    next_bar = [
        ("body", "gap"),
        ("wick imbalance", "return"),
        ("return", "range"),
        ("range", "gap size"),
        ("move size", "volume"),
        ("volume", "range"),
    ]
    return {f"link of {a} and {b}": _correlation(fields[a], fields[b]) for a, b in same_bar} | {
        f"link of {a} and next {b}": _correlation(fields[a], fields[b], 1) for a, b in next_bar
    }


def _order(fields: Features) -> Features:
    features: Features = {}
    for name in ("return", "move size", "range", "volume"):
        x = fields[name]
        features |= {f"memory of {name} at lag {lag}": _correlation(x, x, lag) for lag in (1, 2, 5)}
    for name in ("range", "volume"):
        early, late = (half.mean(1) for half in np.array_split(_unit(fields[name]), 2, axis=1))
        features[f"drift of {name}"] = late - early
    return features


def _cross_section(fields: Features, present: np.ndarray) -> Features:
    count = np.maximum(present.sum(2, keepdims=True), 1).astype(np.float32)

    def market(x: np.ndarray) -> np.ndarray:
        return (x * present).sum(2, keepdims=True) / count

    features: Features = {}
    for name, x in fields.items():
        others = market(x) - x * present / count
        features[f"{name} shared with other symbols"] = _correlation(x, others)
    common = market(fields["return"])
    dispersion = market(np.abs(fields["return"] - common))
    features["market's lead over return"] = _correlation(common, fields["return"], 1)
    features["volatility against the market's"] = fields["move size"].mean(1) / (
        market(fields["move size"]).mean(1) + EPSILON
    )
    features["unevenness of dispersion"] = dispersion.std(1) / (dispersion.mean(1) + EPSILON)
    features["link of dispersion and market move"] = _correlation(dispersion, np.abs(common))
    return features
