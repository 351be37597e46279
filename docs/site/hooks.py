"""MkDocs hooks: the pages that come from the code."""

import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.plugins import event_priority
from mkdocs.structure.pages import Page

import visuomotor as vm

ROOT = Path(__file__).parents[2]
_installed = tempfile.TemporaryDirectory(prefix="visuomotor-docs-")


@event_priority(50)
def on_config(config: MkDocsConfig) -> None:
    """mkdocstrings cannot follow the checkout's folder mapping, so it reads a copy laid out as installed."""
    folders = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-dir"]
    for package, folder in folders.items():
        shutil.copytree(ROOT / folder, Path(_installed.name, *package.split(".")), dirs_exist_ok=True)
    config.plugins["mkdocstrings"].config["handlers"]["python"]["paths"] = [_installed.name]


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    generated = {"commands.md": _commands, "api.md": lambda: _unlisted_names(markdown)}
    return markdown + generated.get(page.file.src_uri, str)()


def _commands() -> str:
    typer = [sys.executable, "-m", "typer", "visuomotor.cli", "utils", "docs", "--name", "visuomotor"]
    text = subprocess.run(typer, stdout=subprocess.PIPE, text=True, check=True).stdout
    # What all commands share is said once, at the top of the page.
    text = re.sub(r"^(\* `--help`|\*\*Usage\*\*).*\n", "", text[text.index("\n## ") :], flags=re.MULTILINE)
    return re.sub(r"^## `visuomotor (.+)`", r"## \1", text, flags=re.MULTILINE)


def _unlisted_names(markdown: str) -> str:
    listed = re.findall(r"^::: visuomotor\.(\w+)$", markdown, flags=re.MULTILINE)
    entries = [f"::: visuomotor.{name}" for name in dir(vm) if name not in [*listed, "circuits"]]
    return "\n\n".join(["\n## Other names", *entries]) if entries else ""
