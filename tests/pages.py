"""The examples in the manual's pages."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    """The code blocks of README.md, or of a page in docs/."""
    text = (ROOT / page if page == "README.md" else ROOT / "docs" / page).read_text("utf-8")
    return [
        block.replace("\\\n", "") for block in re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    ]
