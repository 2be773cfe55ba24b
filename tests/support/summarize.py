"""Adds up the results that tests/run leaves, lists skips and failures, and gives the verdict."""

import re
import sys
from collections import Counter
from pathlib import Path
from typing import Iterator, NamedTuple
from xml.etree import ElementTree

CMOCKA_CASE = re.compile(r"^\[ RUN +\] (\S+)\n(.*?)^\[ +(OK|SKIPPED|FAILED) +\]", re.M | re.S)
CMOCKA_OUTCOMES = {"OK": "passed", "SKIPPED": "skipped", "FAILED": "failed"}
RETRIED = "but not at the first try"


class Result(NamedTuple):
    outcome: str
    name: str
    reason: str = ""


def pytest_results(report: Path) -> Iterator[Result]:
    for case in ElementTree.parse(report).iter("testcase"):
        name = case.attrib["name"]
        skipped = case.find("skipped")
        if case.find("failure") is not None or case.find("error") is not None:
            yield Result("failed", name)
        elif skipped is not None:
            yield Result("skipped", name, skipped.get("message", ""))
        else:
            retried = case.find("properties/property[@name='tried again']") is not None
            yield Result("passed", name, RETRIED if retried else "")


def cmocka_results(output: str) -> Iterator[Result]:
    for name, printed, verdict in CMOCKA_CASE.findall(output):
        yield Result(CMOCKA_OUTCOMES[verdict], name, printed.strip().split("\n")[-1])


def program_results(test: ElementTree.Element, directory: Path) -> list[Result]:
    """The cases of one CTest test, or the test itself if it has none or failed outside them."""
    output = test.findtext("system-out", "")
    report = directory / f"{test.attrib['name']}.xml"
    results = list(pytest_results(report) if report.exists() else cmocka_results(output))
    skipped = test.find("skipped")
    if test.get("status") == "run":
        return results or [Result("passed", "")]
    if skipped is not None and skipped.get("message", "").startswith("SKIP_RETURN_CODE"):
        reason = output.strip().split("\n")[-1]
        return results if report.exists() else [Result("skipped", "", reason)]
    if not any(result.outcome == "failed" for result in results):
        results.append(Result("failed", "", "it crashed, timed out or did not start"))
    return results


def all_results(directory: Path) -> Iterator[Result]:
    for report in sorted(directory.glob("*/ctest.xml")):
        for test in ElementTree.parse(report).iter("testcase"):
            for result in program_results(test, report.parent):
                name = f"{report.parent.name}: {test.attrib['name']} {result.name}"
                yield result._replace(name=name.strip())
    for steps in directory.glob("steps.tsv"):
        yield from (Result(*line.split("\t")) for line in steps.read_text().splitlines())


def main() -> int:
    results = list(all_results(Path(sys.argv[1])))
    skips: dict[str, list[str]] = {}
    for result in results:
        if result.outcome == "skipped":
            skips.setdefault(result.reason or "no reason was given", []).append(result.name)
    for reason, names in skips.items():
        more = f" and {len(names) - 1} more" if names[1:] else ""
        print(f"SKIPPED, {reason}\n    {names[0]}{more}")
    for result in results:
        if result.outcome == "failed":
            print(f"FAILED {result.name}  {result.reason}".rstrip())
        elif result.reason == RETRIED:
            print(f"PASSED, {result.reason}: {result.name}")
    count = Counter(result.outcome for result in results)
    print(f"{count['passed']} passed, {count['failed']} failed, {count['skipped']} skipped")
    return 1 if count["failed"] or not results else 0


if __name__ == "__main__":
    sys.exit(main())
