"""What Mattermost does with a post's text: Slack rewriting, and finding mentions and images."""

import re

from markdown_it import MarkdownIt

_PARSER = MarkdownIt("commonmark", {"html": False})


def rewrite_slack(text, *, in_attachment):
    for name in ("channel", "here", "all"):
        text = text.replace(f"<!{name}>", f"@{name}")
    pattern = r"<([^<|]+)\|([^>]+)>" if in_attachment else r"<([^\n<|>]+)\|([^|\n>]+)>"
    return re.sub(pattern, r"[\2](\1)", text)


def tokens(markdown):
    def walk(found):
        for token in found:
            yield token
            yield from walk(token.children or ())

    return list(walk(_PARSER.parse(markdown)))


def mentions(markdown):
    found = set()
    for token in tokens(markdown):
        if token.type in ("text", "text_special"):
            for word in re.findall(r"[\w:.@-]+", token.content.lower()):
                word = word.strip(":.-_")
                parts = [word] if word.startswith("@") else re.split(r"[.:-]", word)
                found |= {part for part in parts if re.match(r"@\w", part)}
    return found


def has_image(markdown):
    return any(token.type == "image" for token in tokens(markdown))
