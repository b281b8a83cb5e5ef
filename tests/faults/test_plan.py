import pytest

from hookwell.errors import ParseError
from hookwell.faults.plan import Plan


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("500x2,200", ["500", "500", "200", "200"]),
        (" 503 X 2 , HANG ", ["503", "503", "hang", "hang"]),
        ("200@12sx2,reset,close", ["200@12s", "200@12s", "reset", "close"]),
        ("garbagex3,drip@2s", ["garbage", "garbage", "garbage", "drip@2s"]),
    ],
)
def test_steps_are_walked_and_the_last_repeats(text, steps):
    assert [Plan(text).step(number).text for number in range(4)] == steps


@pytest.mark.parametrize(
    ("text", "wrong", "advice"),
    [
        ("500,hnag", "hnag", "Did you mean hang?"),
        ("500,,200", "", "missing"),
        ("99", "99", "200 to 599"),
        ("200@soon", "200@soon", "not a duration"),
        ("500x0", "500x0", "at least once"),
        ("hang@5s", "hang@5s", "200@12s"),
    ],
)
def test_a_mistake_is_pointed_at(text, wrong, advice):
    with pytest.raises(ParseError) as raised:
        Plan(text)
    assert text[raised.value.start : raised.value.end] == wrong
    assert advice in raised.value.problem
