"""Quantities as people read them."""


def format_bytes(size: float) -> str:
    units = ("bytes", "kB", "MB", "GB", "TB", "PB", "EB")
    power = min((len(str(round(size))) - 1) // 3, len(units) - 1)
    return f"{size / 1000**power:,.{1 if power else 0}f} {units[power]}"


def format_seconds(seconds: float) -> str:
    for unit, length in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.1f} s"


def format_energy(kwh: float) -> str:
    return f"{kwh:,.1f} kWh" if kwh >= 1 else f"{kwh * 1000:.3g} Wh"
