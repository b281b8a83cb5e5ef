"""Flaws found and false alarms: `python -m tests.benchmarks.audit`. It takes a few minutes."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from hookwell.testing import Hookwell
from tests.audit.sender import FLAWS, JITTERS, deliver

RUNS_PER_FLAW = 5
RUNS_PER_JITTER = 25
AT_ONCE = 16


def alarms(flaw, jitter):
    with Hookwell() as receiver:
        url, secret = receiver.url, receiver.secret
        audit = receiver.audit(lambda: deliver(url, secret, flaw, base=0.3, jitter=jitter))
    return [(verdict.case, verdict.verdict) for verdict in audit if verdict.verdict != "pass"]


def main():
    senders = [(flaw, "none", RUNS_PER_FLAW) for flaw in FLAWS]
    senders += [(None, jitter, RUNS_PER_JITTER) for jitter in JITTERS]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        started = [[pool.submit(alarms, *how) for _ in range(runs)] for *how, runs in senders]
        for (flaw, jitter, runs), audits in zip(senders, started, strict=True):
            seen = Counter(alarm for audit in audits for alarm in audit.result())
            found = f"found {seen.pop(FLAWS[flaw], 0)} times in" if flaw else "no flaw,"
            others = ", ".join(f"{case} {grade} {n}" for (case, grade), n in sorted(seen.items()))
            print(f"{flaw or f'jitter: {jitter}':20} {found} {runs} runs. Also: {others or '-'}")


if __name__ == "__main__":
    main()
