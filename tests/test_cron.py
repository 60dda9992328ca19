"""report, mail and the nightly job."""

import email
import email.policy
import hashlib
import json
import re
import shlex
import subprocess
from datetime import date, timedelta
from pathlib import Path

import pandas as pd
import pytest
from conftest import GRID, PROGRAM, ROOT, SAMPLES, table_of
from worlds import World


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


def mail_of(content):
    return email.message_from_bytes(content, policy=email.policy.default)


def test_an_alert_is_a_mail_by_the_standards(feed):
    check = feed(World())
    rows = check.days(1)
    check(rows.assign(y=rows.y * 1000), "-o", "alert.eml", "--to", '"Groß, A" <a@straße.example>, ops', code=3)
    content = Path("alert.eml").read_bytes()
    message = mail_of(content)
    assert content.isascii()
    assert max(map(len, content.splitlines())) <= 78
    assert not [defect for part in message.walk() for defect in part.defects]
    assert message["Subject"] == "The feed is broken: wild values (batch.csv)"
    named, local = message["To"].addresses
    assert (named.display_name, named.addr_spec) == ("Groß, A", "a@xn--strae-oqa.example")
    assert local.domain == message["From"].addresses[0].domain != ""
    assert message["Message-ID"]
    related = next(part for part in message.walk() if part.get_content_type() == "multipart/related")
    assert related.get_param("type") == "text/html"
    assert [part.get_content_type() for part in related.iter_parts()] == ["text/html", "image/png"]


@pytest.mark.parametrize(
    "address", ["a@", "@b", "", "a b@c", "a@b@c", "é@example.org", "a@b..c", "A <a@b", "a@b\nBcc: c"]
)
@pytest.mark.parametrize("option", ["--to", "--from"])
def test_a_bad_address_is_refused_before_the_work(regcli, option, address):
    assert "is not a mail address" in regcli("report", "absent.csv", "y ~ x", "-f", "eml", option, address, code=2).err


@pytest.fixture
def night(tmp_path):
    """Runs the script of docs/cron.md, with no environment, on a folder as the night before left it."""
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs" / "cron.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    rows = pd.read_csv(SAMPLES / "daily.csv", parse_dates=["date"])
    # By whole weeks, so that the weekdays stay and the last seven days include yesterday.
    rows["date"] += timedelta(weeks=-((rows.date.max().date() - date.today()).days // 7))
    yesterday = pd.Timestamp(date.today() - timedelta(1))
    (tmp_path / "history").mkdir()
    rows[rows.date < yesterday].to_csv(tmp_path / "history" / "first.csv", index=False)
    for name in ("summary.txt", "report.html"):
        (tmp_path / name).write_text("yesterday's")
    fit = ["fit", "history", "kwh ~ site + weekdays(date) + temp", "--save", "model.json"]
    subprocess.run([*PROGRAM, *fit], cwd=tmp_path, check=True, capture_output=True)

    def run(change=lambda rows: rows, failing=""):
        change(rows[rows.date == yesterday]).to_csv(tmp_path / "today.csv", index=False)
        # A step of regcli's fails by finding no header.
        tools = f"""
            regcli() {{ [ "$1" != "{failing}" ] || set -- "$@" --skip 9999; {shlex.join(PROGRAM)} "$@"; }}
            sendmail() {{ [ sendmail != "{failing}" ] && cat > sent; }}
            mv() {{ [ mv != "{failing}" ] && command mv "$@"; }}
        """
        command = ["env", "-i", "HOME=/dev/null", "/bin/sh", "-c", tools + script]
        return subprocess.run(command, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True)

    return run


def test_a_healthy_night_prints_nothing_and_refits_on_the_last_90_days(night, tmp_path):
    run = night()
    assert (run.returncode, run.stdout + run.stderr) == (0, "")
    assert json.loads((tmp_path / "model.json").read_text())["groups"][0]["statistics"]["nobs"] == 270
    assert "Coefficients" in (tmp_path / "summary.txt").read_text()
    assert "<h2>Over time" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not (tmp_path / "sent").exists()


@pytest.mark.parametrize("step", ["check", "sendmail", "mv", "fit", "report"])
def test_a_step_that_fails_ends_the_night_and_spoils_nothing(night, tmp_path, step):
    model = (tmp_path / "model.json").read_bytes()
    run = night((lambda rows: rows[:0]) if step == "sendmail" else (lambda rows: rows), step)
    assert run.returncode != 0
    assert (tmp_path / "report.html").read_text() == "yesterday's"
    if step != "report":
        assert ((tmp_path / "summary.txt").read_text(), (tmp_path / "model.json").read_bytes()) == (
            "yesterday's",
            model,
        )


def test_a_broken_feed_is_mailed_and_kept_out_of_the_history(night, tmp_path):
    assert night(lambda rows: rows.assign(kwh=rows.kwh * 1000)).returncode == 3
    assert mail_of((tmp_path / "sent").read_bytes())["Subject"].startswith("The feed is broken")
    assert [path.name for path in (tmp_path / "history").iterdir()] == ["first.csv"]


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
