"""The order of levels: R's on a desktop, whatever the locale."""

import unicodedata
from functools import lru_cache

_PUNCTUATION = "\t\n _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_RANKS = {character: chr(2 + rank) for rank, character in enumerate(_PUNCTUATION)}
# Letters that Unicode does not split into a base and an accent.
_BASES = str.maketrans({"ø": "o\u0338", "ł": "l\u0338", "đ": "d\u0338", "æ": "ae", "œ": "oe", "ı": "i"})


@lru_cache(maxsize=1 << 16)
def collation_key(label: str) -> str:
    """A string that sorts by letters, then by accents, then lower case first."""
    folded = unicodedata.normalize("NFKD", label).casefold().translate(_BASES)
    letters = "".join(
        _RANKS.get(character) or ("B" if character.isalnum() else "A") + character
        for character in folded
        if not unicodedata.combining(character)
    )
    return f"{letters}\1{folded}\1{label.count('ß')}\1{label.swapcase()}"
