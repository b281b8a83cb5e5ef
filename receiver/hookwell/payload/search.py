"""How text is compared in a search: without regard to letter case, escapes or spacing."""

import re
import unicodedata

from hookwell.model import Alphabet

_SPACED_COLON = re.compile(r'"(?:\s+:\s*|:\s+)', re.ASCII)
_SLICE = re.compile(r".{1,192}[^\x00-\x7f]{0,64}", re.DOTALL)
_NOT_PLAIN = re.compile(r"[^a-z0-9_.@-]+")
_LONGEST_OUTLINE = 200

# Characters that fold to ASCII letters: ß, İ, ŉ, ǰ, ẖ to ẚ, ẞ, the Kelvin sign, ligatures,
# and the long s.
_DISGUISED = re.compile("[\xdf\u0130\u0149\u017f\u01f0\u1e96-\u1e9a\u1e9e\u212a\ufb00-\ufb06]")
_DISGUISED_ESCAPE = re.compile(
    r"\\u(?i:00(?:2[de]|3\d|[46][\da-f]|[57][\da]|5f|df)|0130|0149|017f|01f0|1e9[6-9ae]|212a|fb0)"
)


def fold(text: str) -> str:
    """The form in which a search compares text."""
    if '"' in text:
        text = _SPACED_COLON.sub('":', text)
    text = text.casefold()
    if not unicodedata.is_normalized("NFC", text):
        # In slices, as a long run of combining marks takes quadratic time.
        text = _SLICE.sub(lambda part: unicodedata.normalize("NFC", part[0]), text)
    return text.replace("\0", " ").encode(errors="replace").decode()


def alphabet(payload: str) -> Alphabet:
    is_ascii, has_escapes = payload.isascii(), "\\" in payload and "\\u" in payload
    if is_ascii and not has_escapes:
        return Alphabet.ASCII
    if has_escapes and _DISGUISED_ESCAPE.search(payload):
        return Alphabet.DISGUISED
    return Alphabet.DISGUISED if not is_ascii and _DISGUISED.search(payload) else Alphabet.UNICODE


def outline(text: str) -> str:
    """The text with a `*` for whatever a payload might spell another way, as with an escape.

    Any payload that holds the text spells out the rest, unless it is DISGUISED.
    """
    whole = _NOT_PLAIN.sub("*", fold(text))
    return whole if len(whole) <= _LONGEST_OUTLINE else f"{whole[:_LONGEST_OUTLINE]}*"
