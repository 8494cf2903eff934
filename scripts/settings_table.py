"""Rewrites the table at the end of docs/settings.md from the declarations. Run it with the project's Python."""

from pathlib import Path

from fx.config.reference import rows

HEAD = "| Setting | Default | |\n|---|---|---|\n"

page = Path(__file__).parent.parent / "docs/settings.md"
lines = [f"| `{name}` | {default and f'`{default}`'} | {text} |\n" for name, default, text in rows()]
page.write_text(page.read_text().partition(HEAD)[0] + HEAD + "".join(lines))
