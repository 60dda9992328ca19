"""Any text as LaTeX that pdflatex sets with no package."""

import re
import unicodedata
from functools import cache
from itertools import groupby

from regcli.render.escape import visible


def _commands(form: str, pairs: str) -> dict[str, str]:
    """From words that are each a character and then its name."""
    return {word[0]: form % word[1:] for word in pairs.split()}


# The default fonts lack some Latin letters, which those of the T1 encoding have.
_IN_T1 = r"{\fontencoding{T1}\selectfont\%s}"
_SPELLINGS = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    # A line break would take a [ or * that begins the next row as its own.
    **{symbol: f"{{{symbol}}}" for symbol in "[]*"},
    '"': r"\texttt{\char34}",
    "\N{NO-BREAK SPACE}": "~",
    "\N{THIN SPACE}": r"\,",
    "\N{NARROW NO-BREAK SPACE}": r"\,",
    **_commands(
        r"\text%s{}",
        r"""\backslash ~asciitilde ^asciicircum |bar <less >greater `asciigrave €euro £sterling ¥yen ¢cent °degree µmu
        §section ¶paragraph ©copyright ®registered ™trademark ‰perthousand ¼onequarter ½onehalf ¾threequarters
        ºordmasculine ªordfeminine ¡exclamdown ¿questiondown –endash —emdash ‘quoteleft ’quoteright “quotedblleft
        ”quotedblright …ellipsis •bullet †dagger ‡daggerdbl ℃celsius №numero""",
    ),
    **_commands(r"\%s{}", "ßss æae ÆAE œoe ŒOE øo ØO łl ŁL ıi"),
    **_commands(
        _IN_T1,
        """ðdh ÐDH þth ÞTH đdj ĐDJ ŋng ŊNG ąk{a} Ąk{A} ęk{e} Ęk{E} įk{i} Įk{I} ųk{u} Ųk{U} «guillemotleft
        »guillemotright ‹guilsinglleft ›guilsinglright „quotedblbase ‚quotesinglbase""",
    ),
    **_commands(
        r"$\%s$",
        r"""≥geq ≤leq ⩾geq ⩽leq ≧geq ≦leq ≠neq ≈approx ≡equiv ∼sim ≪ll ≫gg ±pm ∓mp ×times ÷div ·cdot ∞infty √surd
        ∑sum ∂partial ∈in ∩cap ∪cup ¬neg →rightarrow ←leftarrow ↑uparrow ↓downarrow ↔leftrightarrow ⇒Rightarrow
        ∆Delta""",
    ),
    "\N{MINUS SIGN}": "$-$",
    **{raised: f"$^{{{plain}}}$" for raised, plain in zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "0123456789+-", strict=True)},
    **{lowered: f"$_{{{digit}}}$" for digit, lowered in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}
_GREEK = _commands(
    r"$\%s$",
    """αalpha βbeta γgamma δdelta εvarepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho σsigma
    ςvarsigma τtau υupsilon φvarphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi
    ΩOmega""",
) | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
_ACCENTS_ABOVE = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c", "`'^~=u.\"rHv", strict=True)
)
_ACCENTS = _ACCENTS_ABOVE | {"\u0323": "d", "\u0326": "textcommabelow", "\u0327": "c", "\u0331": "b"}
# XeTeX and LuaTeX define the first. A document that has loaded fonts for its script defines the second.
_IF_ANY_SCRIPT = r"\ifnum0\ifdefined\Umathcode1\fi\ifdefined\keepunicode1\fi>0 "


@cache
def _spelling(character: str) -> str | None:
    """None if LaTeX's own fonts lack it."""
    if character.isascii() or character in _SPELLINGS:
        return _SPELLINGS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if not (letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS):
        return None
    is_dotless = letter in "ij" and marks[0] in _ACCENTS_ABOVE
    return "\\" + _ACCENTS[marks[0]] + (f"{{\\{letter}}}" if is_dotless else f"{{{letter}}}")


def _code(character: str) -> str:
    return f"<U+{ord(character):04X}>"


def _stand_in(character: str) -> str:
    from anyascii import anyascii

    if greek := _GREEK.get(unicodedata.normalize("NFD", character)[0]):
        return greek
    # An ideograph is read differently in each language, and many are read alike.
    is_ideograph = unicodedata.name(character, "").startswith("CJK")
    spelled = "" if is_ideograph else anyascii(character)
    is_silent = unicodedata.category(character) in ("Mn", "Cf")
    return for_latex(spelled if spelled or is_silent else _code(character))


def _foreign(word: str) -> str:
    """As it is for a document that can set it, and otherwise by a stand-in."""
    if word in _GREEK:
        return _GREEK[word]
    stand_in = "".join(map(_stand_in, word))
    return rf"{_IF_ANY_SCRIPT}{word}\else {stand_in}\fi{{}}"


def for_latex(text: str) -> str:
    text = unicodedata.normalize("NFC", visible(text))
    text = re.sub(r"(?<![^\s(\[])-(?=\d)", "\N{MINUS SIGN}", text)
    runs = groupby(text, lambda character: _spelling(character) is None)
    spelled = "".join(
        _foreign("".join(run)) if is_foreign else "".join(_spelling(character) or "" for character in run)
        for is_foreign, run in runs
    )
    # TeX would join these pairs into one dash or quotation mark.
    return re.sub(r"([-',])(?=\1)", r"\1{}", spelled)
