"""Regenerate the generated parts of the manual: docs/api.md, the settings table, and the output that pages show.

python docs/scripts/update.py [api | settings | outputs]
"""

import re
import sys

from api_page import render_api_page
from doc_blocks import PAGES, ROOT, parse_blocks, run_page
from settings_table import TABLE_HEADER, render_settings_table


def update_api() -> None:
    (ROOT / "docs" / "api.md").write_text(render_api_page(), encoding="utf-8")


def update_settings() -> None:
    page = ROOT / "docs" / "train.md"
    table_pattern = re.escape(TABLE_HEADER) + r"(\|.*\n)+"
    text = re.sub(table_pattern, lambda _: render_settings_table(), page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")


def update_outputs() -> None:
    for page in PAGES:
        if any("output" in block.marks for block in parse_blocks(page)):
            text = page.read_text(encoding="utf-8")
            for block, output in reversed(run_page(page, slow=False)):
                start, end = block.span
                text = text[:start] + output + text[end:]
            page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    updaters = {"api": update_api, "settings": update_settings, "outputs": update_outputs}
    for name in sys.argv[1:] or updaters:
        updaters[name]()
