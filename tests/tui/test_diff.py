import json

import pytest

from hookwell_tui.detail import diff
from hookwell_tui.spans import plain
from tests.support import notification, post, token

UUIDS = "0619db47-45fe-4d05-8ef6-aa5671512987", "a89904e0-e432-49d6-af77-caa5009296b6"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"status": "failed"}, {"status": "ok"}, ["  data.status: failed → ok"]),
        ({"n": 1}, {"n": "1"}, ['  data.n: 1 → "1"']),
        ({"a": None}, {"b": [1]}, ["- data.a: null", "+ data.b: [1]"]),
        ({"list": [1, 2, 3]}, {"list": [1, 9, 2, 3]}, ["+ data.list.1: 9"]),
        ({"paid_at": None}, {"paid_at": 5}, ["  data.paid_at: null → 5"]),
        (
            {"paid": 1, "format": "a"},
            {"paid": 2, "format": "b"},
            ["  data.paid: 1 → 2", "  data.format: a → b"],
        ),
        ({"userId": 1, "sent_at": 1, "tries": 1}, {"userId": 2, "sent_at": 2, "tries": 2}, []),
        ({"link": f"/a/{UUIDS[0]}"}, {"link": f"/a/{UUIDS[1]}"}, []),
    ],
)
def test_a_diff_is_by_field_and_leaves_out_ids_and_times(old, new, expected):
    changes = diff.changes(*(diff.Side("", json.dumps({"data": data})) for data in (old, new)))
    significant = [change for change in changes if not change.is_id_or_time(["data.tries"])]
    assert changes
    assert [
        plain(line) for change in significant for line in diff.draw(change, "data", 80)
    ] == expected


async def test_two_events_or_two_attempts_are_compared(receiver, watch):
    for id, count in (("a", 1), ("b", 2), ("b", 3)):
        post(receiver.url, token(notification(id, count=count)))
    async with watch() as user:
        await user.sees('"count": 2')
        await user.press("d")
        await user.sees("from attempt 1", "data.count: 2 → 3")
        await user.press("escape", "]")
        await user.sees("attempt 2 of 2", '"count": 3')
        await user.press("m", "up", "d")
        await user.sees("data.count: 2 → 1", "with ids or times", without=["notification.id"])
        await user.press("i")
        await user.sees("notification.id: b → a", without=["with ids or times"])
