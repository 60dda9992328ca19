"""Writing the page of `report` or `check`."""

from regcli.analysis.report import checksums
from regcli.cli.session import Session
from regcli.cli.settings import MailOptions
from regcli.data.source import Source
from regcli.render.document import Document, Envelope, as_plain_text, rendered
from regcli.render.pages import with_record


def write_page(session: Session, page: Document, source: Source, default: str) -> bool:
    """False if tables were asked for, not the page."""
    output, mail = session.output, session.settings.mail or MailOptions()
    form = output.form(default)
    if form != "eml" and (output.table or form not in ("text", "html", "md")):
        return False
    if form == "text":
        output.write(as_plain_text(page), coloured=True)
    else:
        envelope = Envelope(mail.to, mail.sender, mail.subject)
        output.write(
            rendered(with_record(page, session.notes, session.command_line, checksums(source)), form, envelope)
        )
    return True
