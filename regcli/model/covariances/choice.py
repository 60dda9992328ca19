"""The covariance that --vcov asks for."""

from regcli.errors import UsageError
from regcli.model.covariances.classical import Classical
from regcli.model.covariances.clustered import Clustered
from regcli.model.covariances.driscoll_kraay import DriscollKraay
from regcli.model.covariances.heteroskedastic import Heteroskedastic
from regcli.model.covariances.newey_west import NeweyWest
from regcli.model.covariances.vcov import Vcov
from regcli.notes import listed, quoted

KINDS: tuple[type[Vcov], ...] = (Classical, Heteroskedastic, Clustered, NeweyWest, DriscollKraay)
_OTHER_WORDS = {
    **dict.fromkeys(("robust", "r", "hetero", "white", "sandwich", "hc"), "--vcov hc1, which is Stata's robust"),
    **dict.fromkeys(("iid", "ols", "standard", "normal"), "--vcov classical"),
    **dict.fromkeys(("cluster", "cl", "clustered"), "--vcov cluster:COLUMN"),
    **dict.fromkeys(("hac", "newey", "newey_west", "neweywest"), "--vcov nw, with --time"),
    **dict.fromkeys(("driscoll", "driscoll_kraay", "scc"), "--vcov dk, with --time"),
    "twoway": "--vcov cluster:A,B",
    "bootstrap": "regcli resample",
}


def parse_vcov(text: str) -> Vcov:
    name, colon, argument = text.partition(":")
    for kind in KINDS:
        if vcov := kind.parse(name.lower(), argument if colon else None):
            return vcov
    hint = f"It must be {listed((kind.spellings for kind in KINDS), joiner='or')}."
    if meant := _OTHER_WORDS.get("cluster" if text.startswith("~") else name.lower().replace("-", "_")):
        hint = f"Use {meant}."
    raise UsageError(f"--vcov cannot be {quoted(text)}", hint)
