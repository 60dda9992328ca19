"""The covariance that --vcov asks for."""

from regcli.errors import UsageError
from regcli.model.covariances.classical import Classical
from regcli.model.covariances.clustered import Clustered
from regcli.model.covariances.heteroskedastic import Heteroskedastic
from regcli.model.covariances.newey_west import NeweyWest
from regcli.model.covariances.vcov import Vcov
from regcli.notes import listed, quoted

KINDS: tuple[type[Vcov], ...] = (Classical, Heteroskedastic, Clustered, NeweyWest)


def parse_vcov(text: str) -> Vcov:
    name, colon, argument = text.partition(":")
    for kind in KINDS:
        if vcov := kind.parse(name.lower(), argument if colon else None):
            return vcov
    spellings = listed((kind.spellings for kind in KINDS), joiner="or")
    raise UsageError(f"--vcov cannot be {quoted(text)}", f"It must be {spellings}.")
