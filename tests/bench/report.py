"""The benchmark's results as a table and as a chart."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.sax.saxutils import escape

from tests.bench.measure import Figure
from tests.support import khronos

PAGE = khronos.ROOT / "docs/performance.md"
README = khronos.ROOT / "README.md"
CHART = khronos.ROOT / "docs/performance.svg"


def times(ratio: float) -> str:
    return f"{ratio:,.{0 if ratio >= 20 else 1 if ratio >= 3 else 2}f}×"  # noqa: RUF001


def target(figure: Figure) -> str:
    if figure.at_least is not None:
        return f"≥ {figure.at_least:g}" + ("" if figure.ratio >= figure.at_least else ", missed")
    if figure.at_most is not None:
        return f"≤ {figure.at_most:g}" + ("" if figure.ratio <= figure.at_most else ", missed")
    return ""


def line(figure: Figure) -> str:
    return f"{figure.name:<42} {times(figure.ratio):>7}  {target(figure):<14} {figure.detail}"


def table(figures: Sequence[Figure]) -> str:
    rows = [f"| {f.name} | {times(f.ratio)} | {target(f)} | {f.detail} |" for f in figures]
    return "\n".join(
        ["| measure | ratio | target | measured |", "| --- | --: | --- | --- |", *rows]
    )


def headline(figures: Sequence[Figure]) -> str:
    shown = [f for f in figures if f.peer or f.charted]
    rows = [
        f"| {f.name} | {times(f.ratio)} | {f.peer or 'ten passes of spirv-opt'} |" for f in shown
    ]
    return "\n".join(["| | speed | beside |", "| --- | --: | --- |", *rows])


def chart(figures: Sequence[Figure]) -> str:
    bars = [("spirv-opt", 1.0), *((f.name, f.ratio) for f in figures if f.charted)]
    left, room, row, top = 260, 380, 30, 48
    longest = max(ratio for _, ratio in bars)
    title = "Speed as a multiple of ten spirv-opt passes, on llama.cpp's shaders"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{top + row * len(bars) + 10}"'
        ' font-family="sans-serif" font-size="14" fill="#1f2328" role="img">',
        f"<title>{title}</title>",
        '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
        f'<text x="16" y="28" font-weight="bold">{title}</text>',
    ]
    for index, (name, ratio) in enumerate(bars):
        y, width = top + row * index, max(2, round(room * ratio / longest))
        colour = "#0969da" if index else "#8c959f"
        parts += [
            f'<text x="{left - 10}" y="{y + 15}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{left}" y="{y}" width="{width}" height="20" fill="{colour}"/>',
            f'<text x="{left + width + 8}" y="{y + 15}">{times(ratio)}</text>',
        ]
    return "\n".join([*parts, "</svg>\n"])


def publish(path: Path, blocks: dict[str, str]) -> None:
    """Replaces what stands between <!-- NAME --> and <!-- end --> in the page."""
    page = path.read_text(encoding="utf-8")
    pattern = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.S)
    page = pattern.sub(lambda m: f"<!-- {m[1]} -->\n{blocks[m[1]]}\n<!-- end -->", page)
    path.write_text(page, encoding="utf-8")
