"""Exports the screen as a self-contained SVG document."""

import re

from textual.app import App


def export_svg(app: App[None]) -> str:
    svg = app.export_screenshot(simplify=True)
    # Rich links a web font, which would send a third-party request whenever the file is opened.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, count=2, flags=re.DOTALL)
    return svg.replace("<svg ", '<svg xml:space="preserve" ', 1)
