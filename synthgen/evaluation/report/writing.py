"""What every report's page shares: its templates, and how it reaches the disk."""

import math
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from synthgen.errors import SynthgenError
from synthgen.storage import Folder


def render(template: str, /, **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader("synthgen.evaluation.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["number"] = lambda value, form: "–" if math.isnan(value) else format(value, form)
    environment.filters["sentence"] = lambda text: text[:1].upper() + text[1:]
    return environment.get_template(template).render(values)


def check_name(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):  # so that a slip cannot overwrite data
        raise SynthgenError(f"The report is an HTML file, which {path} is not. Give a name that ends in .html.")


def write_html(page: str, path: Path) -> Path:
    check_name(path := Folder.at(path).on_disk())
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(page, encoding="utf-8")
    except OSError as error:
        raise SynthgenError(f"Cannot write the report to {path}: {error.strerror}. Give another --report.") from error
    return path
