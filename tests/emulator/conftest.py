import json

import pytest

from tests.support import post

EMISSION = {"resource_type": "asset_task", "namespace": "ingestion", "data": {"event": "a.b"}}


class Api:
    """The emulator as any HTTP client sees it."""

    def __init__(self, url, key):
        self.url, self.key = url, key

    def __call__(self, method, path, body=None):
        content = b"" if body is None else json.dumps(body)
        return post(self.url + path, content, {"x-api-key": self.key}, method)

    def subscribe(self, url, **filters):
        subscription = self("POST", "/webhooks", {"url": url, **filters}).json()
        assert self("POST", f"/webhooks/{subscription['id']}/verify").json()["verified"]
        return subscription

    def emit(self, wait=True, **fields):
        return self("POST", f"/_emulate/notifications?wait={int(wait)}", EMISSION | fields).json()

    def reached(self, **fields):
        return [delivery["webhook_id"] for delivery in self.emit(**fields)["deliveries"]]

    def logs(self, subscription, notification):
        logs = self("GET", f"/webhooks/{subscription['id']}/deliveries").json()
        return [log for log in logs if log["notification_id"] == notification["id"]]

    def organization(self, **options):
        return Api(self.url, self("POST", "/_emulate/organizations", options).json()["api_key"])


@pytest.fixture
def api(hookwell_emulator):
    return Api(hookwell_emulator.url, hookwell_emulator.api_key)


@pytest.fixture
def emulate(start, data):
    """Starts the emulator as a process. Returns it and its API."""

    def start_one(*words):
        process = start("emulate", *words)
        return process, Api(process.url, (data / "api-key").read_text().strip())

    return start_one
