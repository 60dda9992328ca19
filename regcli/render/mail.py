"""A page as a mail, by RFC 5322, 2047 and 2387."""

from __future__ import annotations

import getpass
import hashlib
import re
import socket
from collections.abc import Sequence
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from typing import NamedTuple

import idna

from regcli.errors import UsageError
from regcli.notes import quoted
from regcli.render.document import Document, Image, as_html, as_plain_text
from regcli.render.escape import visible

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+"
_USER, _MOST_USER_LENGTH = re.compile(rf"{_ATOM}(\.{_ATOM})*"), 64
_ONE_OF_A_LIST = re.compile(r'(?:"[^"]*"|[^,])+')
_NAMED = re.compile(r'\s*(?:"([^"]*)"|([^<>"]*?))\s*<([^<>]*)>\s*')


class Envelope(NamedTuple):
    to: Sequence[Address]
    sender: Address
    subject: str | None

    @classmethod
    def of(cls, to: Sequence[str], sender: str | None, subject: str | None) -> Envelope:
        recipients = [_address(part, "--to") for text in to for part in _ONE_OF_A_LIST.findall(text) or [text]]
        own = Address("regcli", _own_user(), _own_host()) if sender is None else _address(sender, "--from")
        return cls(recipients, own, subject)


def _own_user() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        return "regcli"
    return user if _USER.fullmatch(user) else "regcli"


def _own_host() -> str:
    try:
        return idna.encode(socket.gethostname(), uts46=True).decode()
    except UnicodeError:
        return "localhost"


def _one_line(text: str) -> str:
    """Spelled out, a line break cannot start a header, nor can an encoded word be decoded into one."""
    return visible(" ".join(text.split())).replace("=?", "= ?")


def _address(text: str, option: str) -> Address:
    """A name without a domain is a user of this machine."""
    named = _NAMED.fullmatch(text)
    user, at, domain = (named[3] if named else text).strip().partition("@")
    problem = UsageError(
        f"{option} {quoted(text)} is not a mail address",
        "Write user@example.org or 'Name <user@example.org>', with only ASCII before the @.",
    )
    if not _USER.fullmatch(user) or len(user) > _MOST_USER_LENGTH or "=?" in user:
        raise problem
    try:
        host = idna.encode(domain.removesuffix("."), uts46=True).decode() if at else _own_host()
    except UnicodeError:
        raise problem from None
    return Address(_one_line(named[1] or named[2] or "") if named else "", user, host)


def as_mail(document: Document, envelope: Envelope) -> bytes:
    def content_id(image: Image) -> str:
        return f"{hashlib.sha256(image.png).hexdigest()[:24]}@regcli"

    message = EmailMessage()
    if envelope.to:
        message["To"] = envelope.to
    message["From"] = envelope.sender
    message["Subject"] = _one_line(envelope.subject or document.subject or f"{document.title}: {document.subtitle}")
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain=envelope.sender.domain)
    message.set_content(as_plain_text(document), cte="quoted-printable")
    message.add_alternative(as_html(document, lambda image: f"cid:{content_id(image)}"), "html", cte="quoted-printable")
    page = list(message.iter_parts())[-1]
    assert isinstance(page, EmailMessage)
    images = {content_id(block): block for block in document.blocks if isinstance(block, Image)}
    for name, image in images.items():
        page.add_related(image.png, "image", "png", cid=f"<{name}>", disposition="inline")
    if images:
        page.set_param("type", "text/html")
    return message.as_bytes()
