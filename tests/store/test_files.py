"""The database's files: when they vanish, and how much room they take."""

import shutil

import pytest

from tests.deliveries import github
from tests.support import post, stored, token


@pytest.mark.parametrize(
    "take_away",
    [
        shutil.rmtree,
        lambda data: data.rename("elsewhere"),
        lambda data: (data / "hookwell.db").unlink(),
        lambda data: (data / "hookwell.db-wal").unlink(),
    ],
)
def test_nothing_gets_a_2xx_once_the_files_are_gone(serve, data, take_away):
    server = serve()
    take_away(data)
    assert post(server.url, token()).status == 503
    server.await_text("was deleted, moved or replaced")


def test_moving_the_directory_back_is_enough(serve, data):
    server = serve()
    moved = data.rename("elsewhere")
    server.await_text("Move it back")
    moved.rename(data)
    server.await_text("can be written again")
    assert post(server.url, token("again")).status == 200
    assert stored(data, "id:again")


def test_a_json_body_is_stored_once_and_its_room_is_given_back(receiver):
    def size():
        return sum(path.stat().st_size for path in receiver.directory.path.glob("hookwell.db*"))

    body = b'{"text": "%b"}' % (b"x" * 4_000_000)
    github(receiver.url, "large", body)
    assert len(body) < size() < 1.2 * len(body)
    receiver.clear()
    assert size() < 0.1 * len(body)
