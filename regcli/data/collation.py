"""The order of levels: R's on a desktop, whatever the locale."""

import unicodedata
from functools import lru_cache

_PUNCTUATION = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_RANKS = {character: chr(2 + rank) for rank, character in enumerate(_PUNCTUATION)}
# Letters that Unicode does not split into a base and an accent.
_BASES = str.maketrans({"ø": "o\u0338", "ł": "l\u0338", "đ": "d\u0338", "æ": "ae", "œ": "oe", "ı": "i"})


class _Letters(dict[int, str]):
    """What each character sorts by, worked out when it is first met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        rank = _RANKS.get(character) or ("B" if character.isalnum() else "A") + character
        return self.setdefault(code, "" if unicodedata.combining(character) else rank)


_LETTERS = _Letters()


@lru_cache(maxsize=1 << 16)
def collation_key(label: str) -> str:
    """A string that sorts by letters, then by accents, then lower case first."""
    folded = unicodedata.normalize("NFKD", label).casefold().translate(_BASES)
    return f"{folded.translate(_LETTERS)}\1{folded}\1{label.count('ß')}\1{label.swapcase()}"
