"""Verdicts on a handler or a sender: as text, as an exit code, and as JUnit XML."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, tostring

from msgspec import Struct

from hookwell.render.lines import Paint, plain
from hookwell.render.text import printable, printable_lines

Grade = Literal["pass", "warn", "fail", "unknown"]

MARKS: dict[Grade, tuple[str, str]] = {
    "pass": ("✓ pass", "good"),
    "warn": ("! warn", "warn"),
    "fail": ("✗ FAIL", "bad"),
    "unknown": ("? unknown", "dim"),
}


class Verdict(Struct, frozen=True, kw_only=True):
    case: str
    verdict: Grade
    evidence: str = ""
    """What was seen. Its first line sums it up."""
    fix: str | None = None
    source: str | None = None
    """Where the rule comes from."""
    duration: float = 0


def fails(verdict: Verdict, *, strict: bool = False) -> bool:
    return verdict.verdict == "fail" or (strict and verdict.verdict == "warn")


def verdict_text(verdict: Verdict, paint: Paint = plain, width: int = 24) -> str:
    mark, tone = MARKS[verdict.verdict]
    first, *rest = printable_lines(verdict.evidence).split("\n")
    rest += printable_lines(verdict.fix).split("\n") if verdict.fix else []
    if verdict.source and verdict.verdict != "pass":
        rest.append(paint(f"Rule: {verdict.source}", "dim"))
    head = f"{paint(f'{mark:9}', tone)}  {printable(verdict.case):{width}} {first}".rstrip()
    return "\n".join([head, *(f"{'':11}{line}".rstrip() for line in rest)])


def tally(verdicts: Sequence[Verdict]) -> str:
    counts = Counter(verdict.verdict for verdict in verdicts)
    words = [f"{counts['pass']} passed", f"{counts['fail']} failed"]
    words += [f"{counts['warn']} warned"] if counts["warn"] else []
    words += [f"{counts['unknown']} unknown"] if counts["unknown"] else []
    return ", ".join(words) + "."


def junit(name: str, verdicts: Sequence[Verdict], *, strict: bool = False) -> bytes:
    """An unknown verdict is a skipped test."""
    suite = Element("testsuite", name=_xml(name), tests=str(len(verdicts)), errors="0")
    for verdict in verdicts:
        case = SubElement(suite, "testcase", classname=_xml(name), name=_xml(verdict.case))
        case.set("time", f"{verdict.duration:.3f}")
        failed, unknown = fails(verdict, strict=strict), verdict.verdict == "unknown"
        detail = SubElement(case, "failure" if failed else "skipped" if unknown else "system-out")
        detail.text = _xml(verdict_text(verdict))
        if failed or unknown:
            detail.set("message", _xml(verdict.evidence.partition("\n")[0]))
    suite.set("failures", str(len(suite.findall("*/failure"))))
    suite.set("skipped", str(len(suite.findall("*/skipped"))))
    root = Element("testsuites")
    root.append(suite)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document + b"\n"


def _xml(text: str) -> str:
    """XML cannot hold control characters, U+FFFE or U+FFFF."""
    return printable_lines(text).replace("\ufffe", "").replace("\uffff", "")
