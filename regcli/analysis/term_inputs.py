"""Which terms read the same columns."""

from regcli.design.lags import inputs_of
from regcli.formula.parts import Formula


def inputs_by_term(formula: Formula) -> dict[str, set[str]]:
    """By each term's label, the columns and lags that it reads."""
    main = formula.main
    return {
        label: {each.name for variable in term for each in inputs_of(main.variables[variable])}
        for label, term in zip(main.labels, main.terms, strict=True)
    }
