"""Deliveries per second, beside fasthook and a bare aiohttp handler."""

from statistics import median

from tests.benchmarks import harness, traffic
from tests.benchmarks.harness import ROUNDS, heading, ms, row, scratch, wrk


def hookwell_rate(bodies, *headers, options=("--quiet",), distinct=True, **load):
    with scratch() as directory:
        with harness.hookwell(directory, *options) as server:
            result = wrk(server.url, bodies, *headers, **load)
        events, attempts = harness.stored(directory)
    if (events if distinct else attempts) < result["requests"]:
        raise SystemExit(f"{result['requests']} were answered 2xx, but {events} are stored.")
    return result


def fasthook_rate(bodies, *headers, **load):
    with scratch() as directory, harness.fasthook(directory) as server:
        return wrk(server.url, bodies, *headers, **load)


def bare_rate(bodies, *headers, **load):
    with harness.bare() as server:
        return wrk(server.url, bodies, *headers, **load)


def minimal_rate(bodies, **load):
    with scratch() as directory, harness.bare(directory / "bodies.db") as server:
        return wrk(server.url, bodies, **load)


def compare(label, ours, **peers):
    """The servers take turns, so that a slow moment of the machine affects all alike."""
    rounds = [{name: run() for name, run in {"": ours, **peers}.items()} for _ in range(ROUNDS)]
    rates = {name: median(results[name]["rate"] for results in rounds) for name in rounds[0]}
    ratios = (f"{rates[''] / rates[name]:.2f}x {name} ({rates[name]:,.0f}/s)" for name in peers)
    p99 = ms(median(results[""]["p99"] for results in rounds))
    row(label, f"{rates['']:,.0f}/s", f"{', '.join(ratios)}; p99 {p99}")


def run():
    heading("Ingest (every 2xx is checked against the database)")
    tokens = harness.tokens_file()
    compare(
        "64 connections",
        lambda: hookwell_rate(tokens),
        fasthook=lambda: fasthook_rate(tokens),
        aiohttp=lambda: bare_rate(tokens),
    )


def run_variations():
    heading("Ingest, varied")
    tokens, one = harness.tokens_file(), harness.bodies_file("one", [traffic.token()])

    def versus(label, bodies, *headers, ours=None, **load):
        compare(
            label,
            lambda: hookwell_rate(bodies, *headers, **(ours or {}), **load),
            fasthook=lambda: fasthook_rate(bodies, *headers, **load),
        )

    compare(
        "one connection",
        lambda: hookwell_rate(tokens, connections=1),
        fasthook=lambda: fasthook_rate(tokens, connections=1),
        minimal=lambda: minimal_rate(tokens, connections=1),
    )
    versus("a new connection per request", tokens, "Connection: close")
    versus("all duplicates", one, ours={"distinct": False})
    versus("default log output", tokens, ours={"options": ()})
    for label, size, connections in (("8 kB", 8_000, 64), ("1 MB", 1_000_000, 8)):
        body = traffic.github_body(size)
        headers = [
            "Content-Type: application/json",
            "X-GitHub-Event: push",
            "X-GitHub-Delivery: numbered",
            f"X-Hub-Signature-256: {traffic.github_signature(body)}",
        ]
        bodies = harness.bodies_file("github", [body])
        versus(
            f"GitHub, {label}, {connections} connections", bodies, *headers, connections=connections
        )
