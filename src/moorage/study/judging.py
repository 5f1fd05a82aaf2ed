"""Judging a paper's claims under each reading of the choices that the paper leaves open."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, NamedTuple

import pandas as pd

HOLDS = "holds"
HOLDS_UNDER_SOME = "holds under these readings"
HOLDS_UNDER_NONE = "holds under none that we tried"
NOT_TESTED = "not tested"
COLUMNS = ["claim", "verdict", "holds_under", "reading", "holds", "measured", "spread", "rule"]

# Each open choice, and how it is read: {"QR's mean": "removed"}.
Reading = Mapping[str, str]


class Finding(NamedTuple):
    holds: bool
    measured: str
    spread: str = ""


class NotRun(Exception):
    """The study lacks a trial that the claim needs under this reading."""


@dataclass(frozen=True)
class Claim:
    text: str
    rule: str
    test: Callable[[Any, Reading], Finding]  # of the study's evidence; it may raise `NotRun`
    choices: tuple[str, ...] = ()  # the open choices that bear on it


def judge(claims: Sequence[Claim], evidence: Any, ways: Mapping[str, Sequence[str]]) -> pd.DataFrame:
    """A row for each claim and each reading that was run. `ways` lists how each choice can be read.

    `verdict` and `holds_under` are those of the whole claim, and repeat on each of its rows.
    """
    rows: list[tuple[Any, ...]] = []
    for claim in claims:
        findings = list(_findings(claim, evidence, ways))
        held = [reading for reading, finding in findings if finding.holds]
        failed = [reading for reading, finding in findings if not finding.holds]
        verdict = HOLDS_UNDER_NONE if not held else HOLDS_UNDER_SOME if failed else HOLDS
        under = "; or ".join(map(_spelt, _conditions(held, failed))) if failed else ""
        for reading, (holds, measured, spread) in findings:
            rows.append((claim.text, verdict, under, _spelt(reading), holds, measured, spread, claim.rule))
        if not findings:
            rows.append((claim.text, NOT_TESTED, "", "", None, "", "", claim.rule))
    return pd.DataFrame(rows, columns=COLUMNS)


def brief_table(verdicts: pd.DataFrame) -> str:
    """`judge`'s table as Markdown, with a row a claim."""
    lines = ["| claim | verdict | readings that hold |", "| --- | --- | --- |"]
    for claim, rows in verdicts.groupby("claim", sort=False):
        verdict, holds = rows["verdict"].iloc[0], rows["holds"].dropna()
        if verdict == HOLDS_UNDER_SOME:
            verdict = f"holds with {rows['holds_under'].iloc[0]}".replace("; or ", ";<br>or ")
        lines.append(f"| {claim} | {verdict} | {int(holds.sum())} of {len(holds)} |")
    return "\n".join(lines) + "\n"


def _findings(
    claim: Claim, evidence: Any, ways: Mapping[str, Sequence[str]]
) -> Iterator[tuple[Reading, Finding]]:
    for values in product(*(ways[choice] for choice in claim.choices)):
        reading = dict(zip(claim.choices, values, strict=True))
        try:
            yield reading, claim.test(evidence, reading)
        except NotRun:
            continue


def _conditions(held: list[Reading], failed: list[Reading]) -> Iterator[Reading]:
    """A few short partial readings that take in all those that held, and none that failed."""
    sufficient = [
        dict(part)
        for reading in held
        for size in range(1, len(reading) + 1)
        for part in combinations(reading.items(), size)
        if not any(_within(other, dict(part)) for other in failed)
    ]
    while held:
        best = max(sufficient, key=lambda part: (sum(_within(each, part) for each in held), -len(part)))
        yield best
        held = [reading for reading in held if not _within(reading, best)]


def _within(reading: Reading, condition: Reading) -> bool:
    return condition.items() <= reading.items()


def _spelt(reading: Reading) -> str:
    return ", ".join(f"{choice} {way}" for choice, way in reading.items())
