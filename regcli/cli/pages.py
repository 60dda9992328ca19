"""Writing the page of `report` or `check`."""

from collections.abc import Callable
from functools import partial

from regcli.cli.session import Session
from regcli.cli.settings import MailOptions
from regcli.data.source import Source
from regcli.render.document import Document, as_html, as_markdown, as_plain_text
from regcli.render.page_parts import with_record


class PageWriter:
    """It checks a mail's addresses before the work and not after it."""

    def __init__(self, session: Session, default: str) -> None:
        self._session, self.form = session, session.output.form(default)
        self.is_wanted = self.form == "eml" or (self.form in ("text", "html", "md") and not session.output.table)
        self.has_images = self.is_wanted and self.form != "text"
        self._markup: Callable[[Document], str | bytes] = as_html if self.form == "html" else as_markdown
        if self.form == "eml":
            from regcli.render.mail import Envelope, as_mail

            mail = session.settings.mail or MailOptions()
            self._markup = partial(as_mail, envelope=Envelope.of(mail.to, mail.sender, mail.subject))

    def write(self, page: Document, source: Source) -> None:
        session = self._session
        if self.form == "text":
            session.output.write(as_plain_text(page), coloured=True)
            return
        from regcli.analysis.report import checksums

        content = self._markup(with_record(page, session.notes, session.command_line, checksums(source)))
        session.output.write(content if isinstance(content, bytes) else content.encode())
