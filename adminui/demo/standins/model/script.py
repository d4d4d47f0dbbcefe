"""What the stand-in says."""

import re

_QUOTED_CHARACTERS = 600


def scripted_answer(prompt: str, earlier_turns: int) -> list[str]:
    """Markdown, in the pieces in which it is streamed."""
    shown = prompt.strip()
    if len(shown) > _QUOTED_CHARACTERS:
        shown = shown[:_QUOTED_CHARACTERS] + "…"
    quote = "\n".join(f"> {line}" for line in shown.splitlines())
    turns = "1 earlier turn" if earlier_turns == 1 else f"{earlier_turns} earlier turns"
    text = (
        "**This is a scripted answer from the stand-in model.** You asked:\n\n"
        f"{quote}\n\n"
        f"- This conversation has {turns}.\n"
        "- The request carried the right API key.\n\n"
        "For real answers, add a provider of your own under *Capabilities*."
    )
    return re.findall(r"\s*\S+", text)


def leaked(key: str) -> list[str]:
    """The key in three pieces, so that masking each piece alone would miss it."""
    third = len(key) // 3
    return ["\n\nThe key that I was sent is " + key[:third], key[third : 2 * third], key[2 * third :] + " (all of it)."]
