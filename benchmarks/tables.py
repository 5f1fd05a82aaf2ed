"""A benchmark's table, printed and written to docs/tables/ for the manual."""

from pathlib import Path

FOLDER = Path(__file__).parents[1] / "docs" / "tables"


def write_table(name, header, rows):
    lines = [header, ["---"] * len(header), *rows]
    text = "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
    print(text, flush=True)
    (FOLDER / f"{name}.md").write_text(text, encoding="utf-8")
