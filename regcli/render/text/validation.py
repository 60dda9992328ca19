"""The text of validate."""

from collections.abc import Iterator

from regcli.analysis.table import ResultTable
from regcli.analysis.validation.predictions import LOG_LOSS
from regcli.analysis.validation.scores import BEST, UNKNOWN, WITHIN_NOISE, WORSE, Validation
from regcli.notes import counted, listed
from regcli.render.tables import as_text
from regcli.render.text.lines import lines_to_text, wrapped

_GAP_COLUMNS = ("gap", "gap_std_error", "p_value", "verdict")


def _models(numbers: list[int]) -> str:
    return f"{'model' if len(numbers) == 1 else 'models'} {listed(map(str, numbers), len(numbers))}"


def _verdicts(validation: Validation, verdicts: list[str]) -> Iterator[str]:
    if BEST not in verdicts:
        yield f"No model has a finite {validation.criterion}, so none is best."
        return
    best = validation.held.candidates[validation.best]
    yield f"Model {best.index + 1}, {best.label}, has the lowest {validation.criterion}."
    sentences = {
        WORSE: "Its lead over {} is more than noise.",
        WITHIN_NOISE: "Its lead over {} could be noise.",
        UNKNOWN: "There are too few independent rows to tell its lead over {} from noise.",
    }
    for verdict, sentence in sentences.items():
        if numbers := [number for number, own in enumerate(verdicts, 1) if own == verdict]:
            yield sentence.format(_models(numbers))


def _remarks(validation: Validation) -> Iterator[str]:
    candidates = validation.held.candidates
    if logged := [candidate.index + 1 for candidate in candidates if candidate.is_unlogged]:
        yield f"The logarithm of {_models(logged)} is undone, so all errors are in the units of {validation.subject}."
    if LOG_LOSS in candidates[0].names:
        yield (
            "Each fit has its own theta, so the deviances cannot be compared; "
            "log_loss, the mean negative log-likelihood, can."
        )


def validation_text(validation: Validation, digits: int | None) -> str:
    held, table = validation.held, validation.table()
    lines = wrapped(f"Held-out errors in {validation.subject}: {counted(held.data.rows, 'row')}, {held.description}")
    lines.append("")
    for candidate in held.candidates:
        lines += wrapped(f"Model {candidate.index + 1}: {candidate.label}", "", "    ")
    numbers = ResultTable.of({"model": range(1, len(held.candidates) + 1)})
    measures = [name for name in table.columns if name not in ("model", "n", "criterion", *_GAP_COLUMNS)]
    lines += ["", as_text(numbers.beside(table.only(*measures)), digits).rstrip()]
    sentences = list(_remarks(validation))
    if len(held.candidates) > 1:
        gaps = as_text(numbers.beside(table.only(*_GAP_COLUMNS)), digits).rstrip()
        lines += ["", f"Gap to the best in {validation.criterion}:", gaps]
        sentences = [*_verdicts(validation, table.column("verdict")), *sentences]
    if sentences:
        lines += ["", *wrapped(" ".join(sentences))]
    return lines_to_text(lines)
