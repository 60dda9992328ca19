"""check, report and the nightly job."""

import email
import email.policy
import hashlib
import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import GRID, PROGRAM, table_of

FORMULA = "result ~ policylimits + reserve"
REGIONS = ["centre", "east", "north", "south", "west"]


def claims(seed, rows=50, regions=REGIONS, shift=0.0, spread=1.0, moved=0.0):
    """The changes apply to the east alone."""
    random = np.random.default_rng(seed)
    region = np.repeat(regions, rows)
    is_east = region == "east"
    limits, reserve = random.normal(10, 2, len(region)) + moved * is_east, random.normal(5, 1, len(region))
    noise = random.normal(size=len(region)) * np.where(is_east, spread, 1) + shift * is_east
    return {
        "region": region,
        "policylimits": limits.round(3),
        "reserve": reserve.round(3),
        "result": (limits + reserve + noise).round(3),
    }


@pytest.fixture
def check(regcli, write):
    regcli("fit", write(table_of(**claims(0, 300)), "history.csv"), FORMULA, "--by", "region", "--save", "model.json")
    return lambda columns, *more, code: regcli("check", "model.json", write(table_of(**columns)), *more, code=code)


def failures(run):
    return {(row.get("region"), row["check"]) for row in run.json["checks"] if row["verdict"] == "fail"}


def test_a_healthy_quiet_run_prints_nothing(check):
    run = check(claims(1), "-q", code=0)
    assert run.out + run.err == ""


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (claims(1, shift=1), ("east", "bias")),
        (claims(1, spread=2), ("east", "error_size")),
        (claims(1, spread=3), ("east", "coverage")),
        (claims(1, moved=3), ("east", "shift:policylimits")),
        (claims(1, regions=REGIONS[1:]), (None, "missing_groups")),
        (claims(1, regions=[*REGIONS, "abroad"]), (None, "new_groups")),
        (claims(1, rows=0), (None, "rows")),
        (claims(1) | {"reserve": ["", "5"] * 125}, ("west", "lost_rows")),
    ],
    ids=lambda value: value[1] if isinstance(value, tuple) else "",
)
def test_each_change_fails_its_check(check, columns, expected):
    assert expected in failures(check(columns, "-f", "json", code=3))
    assert expected[1] in check(columns, "-q", code=3).out


def test_an_empty_file_fails_the_check(check, regcli, write):
    assert "The file has no rows" in regcli("check", "model.json", write(""), "-q", code=3).out


def test_a_real_but_trivial_shift_is_no_alarm(check):
    assert "still holds" in check(claims(1, rows=5000, shift=0.1), code=0).out


def test_without_the_response_the_inputs_are_checked(check):
    inputs = claims(1, moved=3)
    del inputs["result"]
    run = check(inputs, "-f", "json", code=3)
    assert failures(run) == {("east", "shift:policylimits")}
    assert "only the inputs are checked" in run.err


def test_a_broken_job_is_exit_1(check):
    assert "no column 'reserve'" in check({"region": ["east"], "policylimits": [1], "result": [2]}, "-q", code=1).err


def test_a_stray_new_group_is_exit_4(check):
    columns = claims(1)
    columns["region"][0] = "other"
    assert "1 row with an unseen level or group" in check(columns, "-q", code=4).err


def test_own_rules_add_to_the_tests(check):
    doubled = claims(1, spread=2)
    found = failures(check(doubled, "--fail-if", "rmse_ratio > 1.5", "-f", "json", code=3))
    assert {("east", "rmse_ratio > 1.5"), ("east", "error_size")} <= found
    check(doubled, "--fail-if", "rmse_ratio > 5", code=3)
    check(doubled, "--fail-if", "rmse_ratio > 5 | abs(bias) > 9", "--ignore", "all", code=0)
    assert "no measure rmes" in check(doubled, "--fail-if", "rmes > 1", code=2).err


def test_a_glm_is_checked_for_calibration_deviance_and_levels(regcli, write):
    def outcomes(seed, intercept=0, slope=1, levels="ab"):
        random = np.random.default_rng(seed)
        x = random.normal(size=2000)
        return write(
            table_of(
                y=(intercept + slope * x + random.logistic(size=2000) > 0) * 1, x=x, g=random.choice(list(levels), 2000)
            )
        )

    regcli("fit", outcomes(0), "y ~ x + g", "--family", "binomial", "--save", "model.json")
    regcli("check", "model.json", outcomes(1))
    for changes, name in (
        ({"intercept": -1}, "calibration"),
        ({"slope": -1}, "deviance"),
        ({"slope": 0.2}, "calibration_slope"),
        ({"levels": "abc"}, "unseen_levels"),
        ({"levels": "aaaaab"}, "shift:g"),
    ):
        assert (None, name) in failures(regcli("check", "model.json", outcomes(1, **changes), "-f", "json", code=3))


def test_the_report_is_one_page_that_loads_nothing(regcli):
    page = regcli("report", GRID, "y ~ a + f + gappy").out
    assert re.findall("<h2>(.*?)<", page) == [
        "Findings",
        "Coefficients",
        "The fit",
        "Checks",
        "Rows left out",
        "Notes",
        "Provenance",
    ]
    assert re.findall(r'(?:src|href)="([^:"]*)', page) == ["data"] * 3
    assert hashlib.sha256(GRID.read_bytes()).hexdigest() in page
    assert "9 with a missing value (gappy: 9)" in page
    assert regcli("report", GRID, "y ~ a", "-f", "md").out.startswith("# Regression of y")


def test_the_mail_parses_and_a_line_break_adds_no_header(regcli, write):
    write(table_of(y=[1, 2, 4, 3, 5, 9] * 2, x=[1, 2, 3, 4, 5, 6] * 2, g=['"a\nBcc: x@example.org"'] * 6 + ["b"] * 6))
    headers = ["--to", "a@example.org", "--to", "Bé <b@example.org>", "--from", "c@example.org"]
    regcli(
        "report",
        "data.csv",
        "y ~ x",
        "--by",
        "g",
        "-o",
        "report.eml",
        *headers,
        "--subject",
        "Hi\r\nBcc: y@example.org",
    )
    message = email.message_from_bytes(Path("report.eml").read_bytes(), policy=email.policy.default)
    assert (message["Bcc"], message["Subject"], len(message["To"].addresses)) == (None, "Hi Bcc: y@example.org", 2)
    assert "Overview" in message.get_body(["plain"]).get_content()
    cited = set(re.findall(r'cid:([^"]+)"', message.get_body(["html"]).get_content())) - {"; style-src 'unsafe-inline'"}
    assert cited == {
        part["Content-ID"].strip("<>") for part in message.walk() if part.get_content_type() == "image/png"
    }


def test_the_nightly_job_runs_with_no_environment(write, tmp_path):
    for name, columns in {
        "history": claims(0, 100, REGIONS[:2]),
        "today": claims(1, 50, REGIONS[:2]),
        "actuals": claims(2, 50, REGIONS[:2], shift=2),
    }.items():
        write(table_of(**columns), f"{name}.csv")
    script = f"""
        regcli() {{ {shlex.join(PROGRAM)} "$@"; }}; sendmail() {{ /bin/cat > "sent-to-$1"; }}
        regcli fit history.csv '{FORMULA}' --by region --save model.json -q
        regcli predict model.json --new today.csv -o scored.csv
        regcli check model.json actuals.csv -o alert.eml; [ $? -ne 3 ] || sendmail ops < alert.eml
        regcli report history.csv '{FORMULA}' --by region -o report.html
    """
    command = ["env", "-i", "HOME=/dev/null", "/bin/sh", "-c", script]
    run = subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert run.returncode == 0
    assert all(line.startswith("note: ") for line in run.stderr.splitlines())
    assert len((tmp_path / "scored.csv").read_text().splitlines()) == 101
    assert (
        "no longer holds for region = east"
        in email.message_from_bytes((tmp_path / "sent-to-ops").read_bytes())["Subject"]
    )
    assert "<h2>Overview" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_runs_at_once_never_tear_the_model(tmp_path):
    model = tmp_path / "model.json"
    runs = [
        subprocess.Popen(
            [*PROGRAM, "fit", GRID, f"y ~ {x}", "--by", "n", "--save", model, "-q"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        for x in "abab"
    ]
    while any(run.poll() is None for run in runs):
        assert not model.exists() or json.loads(model.read_text())["checksum"]
    assert [path.name for path in tmp_path.iterdir()] == ["model.json"]


def test_the_subset_of_the_fit_is_applied_as_it_was(regcli):
    model = ["y ~ a", "--center", "a", "--subset", "a > median(a) & line() != 2", "--subset", "b < 9"]
    regcli("fit", GRID, *model, "--save", "model.json")
    run = regcli("check", "model.json", GRID, "-f", "json")
    assert run.column("measures", "rows") == [60]
    assert "line() != 2 was about the lines of the fit's own file" in run.err
