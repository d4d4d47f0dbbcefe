from typing import Any

from adminui.reasons import by_subject
from adminui.web.commands import WarmgateCommand

INTRODUCTION = """\
# Reasons

Whenever Warmgate stops, it gives a stable code, a sentence and the next action. The role is the least one that can take
that action. `warmgate reasons > docs/reasons.md` writes this page from `adminui/reasons/`."""


class Command(WarmgateCommand):
    help = "Print every reason, as Markdown."

    def handle(self, **options: Any) -> None:
        lines = [INTRODUCTION]
        for subject, reasons in by_subject().items():
            lines += [
                "",
                f"## {subject}",
                "",
                "| Code | Meaning | Next action | Role |",
                "|---|---|---|---|",
            ]
            for reason in reasons:
                cells = (f"`{reason.code}`", reason.message, reason.action, reason.role)
                lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
        self.stdout.write("\n".join(lines))
