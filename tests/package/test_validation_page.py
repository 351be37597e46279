"""docs/validation.md is the output of `visuomotor validate`, and must not fall behind the code."""

from pathlib import Path

import pytest

import visuomotor as vm
from visuomotor.protocols.runner.registry import find_protocol, protocol_names
from visuomotor.protocols.runner.settings import Settings
from visuomotor.reporting.markdown import escaped
from visuomotor.reporting.run_report import findings_table

pytestmark = pytest.mark.parametrize("name", protocol_names())
REMAKE = "Run `visuomotor validate`, and copy its findings.md to docs/validation.md."


def documented(name):
    """The rows of a protocol's table, as dicts."""
    page = (Path(__file__).parents[2] / "docs/validation.md").read_text(encoding="utf-8")
    table = page.split(f"\n## {name}\n\n")[1].split("\n\n")[0]
    header, _, *rows = (line[2:-2].split(" | ") for line in table.splitlines())
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_the_page_has_every_finding_and_the_cause_of_each_failure(name):
    findings, rows = Settings.of(find_protocol(name)).protocol().findings(), documented(name)
    assert len(rows) == len(findings), REMAKE
    for finding, row in zip(findings, rows, strict=True):
        (stated,) = findings_table([finding.verdict([(0.0, "")])]).to_dict("records")
        for column in ("published", "accepted", "role", "source"):
            assert row[column] == escaped(stated[column]), REMAKE
        assert row["finding"].startswith(escaped(finding.claim)), REMAKE
        assert row["seeds in range"].split()[-1] == str(finding.seeds), REMAKE
        if row["verdict"] != "passed":
            assert finding.cause and row["finding"].endswith(escaped(finding.cause)), finding.name


@pytest.mark.slow
def test_what_the_page_says_holds_still_does(name):
    table = vm.validate(name)
    promised = [row["verdict"] == "passed" for row in documented(name)]
    assert table.loc[~table["passed"] & promised, "name"].tolist() == []
