"""An afternoon of development, at random. `make soak` runs it long and unseeded.

The promise: every genuine event gets to every app that it is meant for, in order, or is visibly
waiting or failed with the reason.
"""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from hookwell.config.directory import Directory
from hookwell.config.settings import Sources
from hookwell.control.client import Control
from hookwell.outbound import queue
from hookwell.senders.keyring import Secret
from hookwell.server import reload
from hookwell.server.background import in_thread
from hookwell.server.receiver import receiving
from hookwell.store.reader import Reader
from tests.conftest import SOAK
from tests.deliveries import github, mac
from tests.support import App, until

FILTERS = {"all": "", "red": "payload.colour:red"}
apps = st.sampled_from(list(FILTERS))


@pytest.fixture(autouse=True)
def _hurry(monkeypatch):
    for name in ("RETRY_PAUSE", "LONGEST_PAUSE", "LOOK_INTERVAL"):
        monkeypatch.setattr(queue, name, 0.01)
    monkeypatch.setattr(reload, "CHECK_INTERVAL", 0.005)


class Afternoon(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack, self.running = ExitStack(), ExitStack()
        scratch = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.directory, self.file = Directory(scratch / "data"), scratch / "hookwell.toml"
        self.apps = {name: App().start() for name in FILTERS}
        self.answers = dict.fromkeys(FILTERS, 200)
        self.judged = {name: [] for name in FILTERS}
        """The id and status of each request that a handler has passed judgement on."""
        for name, app in self.apps.items():
            app.answer = lambda request, name=name: self.handle(name, request)
            self.stack.callback(app.stop)
        self.routed = set(FILTERS)
        self.secrets, self.entered = ["secret-0"], "secret-0"
        self.colours, self.rejected = {}, []
        self.owed = {name: [] for name in FILTERS}
        self.restarts = 0
        self.write_routes()
        self.start()
        self.control.enter_secret(Secret(self.entered), "github")

    def handle(self, name, request):
        status, signature = self.answers[name], request.headers["X-Hub-Signature-256"]
        genuine = any(signature == f"sha256={mac(key, request.body).hex()}" for key in self.secrets)
        if status != 503:
            self.judged[name].append((request.headers["X-GitHub-Delivery"], status, genuine))
        return status, {}, b""

    def write_routes(self):
        route = '[[routes]]\nto = "{}"\nwhen = "{}"\n'.format
        draft = self.file.with_name("draft")
        draft.write_text(
            "".join(route(self.apps[name].url, FILTERS[name]) for name in sorted(self.routed))
        )
        draft.replace(self.file)

    def start(self):
        serving = receiving(self.directory, Sources({"port": 0}, file=self.file))
        address = self.running.enter_context(in_thread(serving)).address
        self.url, self.control = address.url, Control(address)

    def deliver(self, id):
        return github(self.url, id, b'{"colour": "%b"}' % self.colours[id], self.secrets[-1]).status

    def owe(self, id):
        for name in self.routed:
            if name == "all" or self.colours[id] == b"red":
                self.owed[name].append(id)

    @rule(colours=st.lists(st.sampled_from([b"red", b"blue"]), min_size=1, max_size=4))
    def arrive(self, colours):
        for colour in colours:
            self.colours[id := f"{len(self.colours):04}"] = colour
            self.owe(id) if self.deliver(id) == 200 else self.rejected.append(id)

    @precondition(lambda self: self.colours and self.entered == self.secrets[-1])
    @rule(dice=st.integers(0, 1000))
    def redeliver(self, dice):
        assert self.deliver(f"{dice % len(self.colours):04}") == 200

    @precondition(lambda self: self.entered == self.secrets[-1])
    @rule()
    def rotate_at_the_sender(self):
        self.secrets.append(f"secret-{len(self.secrets)}")

    @precondition(lambda self: self.entered != self.secrets[-1])
    @rule()
    def enter_the_secret(self):
        self.entered = self.secrets[-1]
        assert self.control.enter_secret(Secret(self.entered), "github").recovered == len(
            self.rejected
        )
        while self.rejected:
            self.owe(self.rejected.pop(0))

    @rule(name=apps)
    def comment_a_route_in_or_out(self, name):
        self.routed ^= {name}
        self.write_routes()
        urls = {self.apps[name].url for name in self.routed}
        until(lambda: set(self.control.status().forward) == urls)

    @rule(name=apps, status=st.sampled_from([200, 200, 500, 503]))
    def change_an_apps_answer(self, name, status):
        self.answers[name] = status

    @rule(name=apps)
    def stop_or_start_an_app(self, name):
        app = self.apps[name]
        app.go_down() if app.started else app.start()

    @rule()
    def restart(self):
        self.running.close()
        self.restarts += 1
        self.start()

    def forwards(self, name):
        with Reader(self.directory) as reader:
            sql = """SELECT e.id, result, status FROM forwards JOIN events AS e ON seq = event
                WHERE destination = ? ORDER BY attempt"""
            return reader.rows(sql, (self.apps[name].url,))

    def teardown(self):
        with self.stack, self.running:
            for name, owed in self.owed.items():  # Whatever the state of things, none is unseen.
                until(
                    lambda name=name, owed=owed: (
                        {row[0] for row in self.forwards(name)} == set(owed)
                    )
                )
            for name, app in self.apps.items():
                self.answers[name] = 200
                app.started or app.start()
                name in self.routed or self.comment_a_route_in_or_out(name)
            for name in FILTERS:
                until(lambda name=name: all(row[1] != "waiting" for row in self.forwards(name)))
                self.check(name)

    def check(self, name):
        judged = self.judged[name]
        assert list(dict.fromkeys(id for id, _, _ in judged)) == self.owed[name]
        assert all(genuine for _, _, genuine in judged)
        for id, result, status in self.forwards(name):
            assert (id, status, True) in judged
            assert result == ("ok" if status == 200 else "error")
        # Only a restart in the middle of a forward may repeat one that the app has taken.
        taken = [id for id, status, _ in judged if status == 200]
        assert len(taken) - len(set(taken)) <= self.restarts


TestAfternoon = Afternoon.TestCase
TestAfternoon.settings = settings(
    max_examples=500 if SOAK else 12,
    stateful_step_count=60 if SOAK else 25,
    phases=[Phase.generate],
)
