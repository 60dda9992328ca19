import pytest
from conftest import GRID
from hypothesis import given, settings
from hypothesis import strategies as st

from regcli.design.functions import FUNCTIONS
from regcli.errors import UsageError
from regcli.formula.parser import parse
from regcli.formula.parts import parse_formula


@pytest.mark.parametrize(
    ("formula", "terms"),
    [
        ("y ~ a:b + b + a", ["b", "a", "a:b"]),
        ("y ~ (a + b + c)^2 - a:c", ["a", "b", "c", "a:b", "b:c"]),
        ("y ~ a/b/c", ["a", "a:b", "a:b:c"]),
        ("y ~ log(x,2) + `a b` + I(-x**2)", ["log(x, 2)", "`a b`", "I(-x^2)"]),
        ("y ~ x + offset(log(n))", ["x"]),
    ],
)
def test_terms_come_in_r_order(formula, terms):
    assert parse_formula(formula).main.labels == terms


def test_a_formula_falls_into_its_parts():
    formula = parse_formula("y ~ a * b | firm + year | d ~ z1 + z2")
    assert [effect.label for effect in formula.absorbed] == ["firm", "year"]
    parts = (formula.main, formula.endogenous, formula.instruments, formula.first_stage)
    assert [" ".join(part.labels) for part in parts] == ["d a b a:b", "d", "z1 z2", "a b z1 z2 a:b"]
    assert not parse_formula("y ~ a | d ~ z").absorbed


def test_a_long_sum_is_not_deep():
    assert len(parse_formula("y ~ " + " + ".join(f"x{n}" for n in range(2000))).main.terms) == 2000


@pytest.mark.parametrize(
    ("formula", "message", "column"),
    [
        ("y ~ a + ", "missing at the end", 7),
        ("y ~ a b", "unexpected 'b'", 6),
        ("y ~ log(a", "never closed", 7),
        ("y = a", "unexpected '='", 2),
        ("y ~ a + lgo(b)", "Did you mean log", 8),
        ("y ~ a + flga", "Did you mean 'flag'", 8),
        ("y ~ a + log(f)", "needs numbers, but is given text", 8),
        ("y ~ 2 * a", "inside I()", 4),
        ("y ~ a + (1 | g)", "random effects", 9),
        ("y ~ a | g - f", "cannot be absorbed", 8),
        ("y ~ a | g | b ~ 1", "instruments must be named", 16),
        ("y ~ a ~ b", "only one ~", 8),
        ("y ~ poly(a, 2, rwa = TRUE)", "cannot take this argument", 21),
        ("y ~ I(max(a, 0))", "pmax() works row by row", 6),
        ('y ~ I(f == c("low", "top"))', "%in%", 6),
        ("y ~ mean(a)", "is a constant", 4),
        ("y ~ __import__('os')", "no meaning", 4),
        ("y ~ system('ls')", "no function system", 4),
    ],
)
def test_a_fault_is_shown_with_a_caret(regcli, formula, message, column):
    error = regcli("fit", GRID, formula, code=2).err
    assert message in error
    assert f"  {formula}\n  {' ' * column}^\n" in error


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ " + "(" * 60 + "a" + ")" * 60, "nested more than 50 deep"),
        ("y ~ I(" + "-" * 5000 + "a)", "nested more than 50 deep"),
        ("y ~ " + "*".join(f"I(a^{n})" for n in range(40)), "more than 2,500 terms"),
        ("y ~ (" + "+".join(f"I(a^{n})" for n in range(40)) + ")^1000000", "more than 2,500 terms"),
        ("y ~ poly(a, 1e9)", "from 1 to 100"),
        ("y ~ I(a %in% 1:1e12)", "at most 100,000"),
        ("y ~ a" + " " * 100_000, "the limit is 100,000"),
    ],
    ids=range(7),
)
def test_a_formula_past_a_limit_is_refused(regcli, formula, message):
    assert message in regcli("fit", GRID, formula, code=2).err


def test_a_formula_split_by_the_shell_is_recognised(regcli, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    assert "Put it in quotes: 'y ~ a + b'" in regcli("fit", GRID, "y", "/home/someone", "a", "+", "b", code=2).err
    assert "Put it in quotes: 'y~a + b'" in regcli("anova", GRID, "y~a", "+", "b", code=2).err
    assert "glob in quotes" in regcli("fit", GRID, GRID, "y ~ a", code=2).err


@pytest.mark.parametrize("power", ["a^2", "(a)^3", "log(a)^2"])
def test_a_bare_power_is_refused(regcli, power):
    assert f"write I({power})" in regcli("fit", GRID, f"y ~ a + b:{power}", code=2).err


def test_a_power_of_the_dot_is_not_bare(regcli, write):
    assert regcli("fit", write("y,x\n1,1\n2,3\n4,4\n"), "y ~ .^2", "-f", "json").column("model", "df") == [1]


def test_a_removed_column_takes_no_rows_with_it(regcli, write):
    write("y,x,junk,junk2\n1,1,,a\n2,3,5,\n4,4,<1,b\n5,9,7,b\n")
    assert regcli("fit", "data.csv", "y ~ . - junk - junk2", "-f", "json").column("model", "nobs") == [4]
    assert "no column 'jnuk'" in regcli("fit", "data.csv", "y ~ . - jnuk", code=2).err


ATOMS = st.sampled_from(
    ["a", "b", "f", "flag", "gappy", "k", "0", "1", "2", "0.5", "NA", "TRUE", '"low"', "pi", ".", "c()", "1:3"]
)
OPERATORS = st.sampled_from(["+", "-", "*", "/", ":", "^", "%in%", "%%", "==", "<", "&", "|"])
KEYWORDS = st.sampled_from(["", "", "", "", "df = ", "levels = ", "knots = ", "labels = "])
EXPRESSIONS = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, OPERATORS, inner),
        st.builds("({}{})".format, st.sampled_from(["", "-", "!"]), inner),
        st.builds("{}({})".format, st.sampled_from(sorted(FUNCTIONS)), inner),
        st.builds("{}({}, {}{})".format, st.sampled_from(sorted(FUNCTIONS)), inner, KEYWORDS, inner),
    ),
    max_leaves=6,
)


@given(st.text("xy~+-*/:^()`\"',=.01 %in!&\\é\n", max_size=25) | st.text(max_size=10))
@settings(max_examples=500)
def test_any_text_parses_or_is_refused(text):
    try:
        tree = parse(text)
    except UsageError as error:
        assert error.message
    else:
        assert parse(tree.text).text == tree.text


@given(left=st.just("y") | EXPRESSIONS, right=EXPRESSIONS)
@settings(max_examples=600)
def test_any_formula_ends_in_a_fit_or_a_message(regcli, left, right):
    run = regcli("fit", GRID, "--", f"{left} ~ {right}", code=None)
    assert "Residual standard error" in run.out if run.code == 0 else "error: " in run.err
