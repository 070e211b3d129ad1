"""The command that writes a long document in parts."""

import os
import re
import sys
from pathlib import Path
from typing import Any

import click

from notif_router.support.text import decode_file, write_atomically
from notif_workers.cli.common import environment, json_option, report, shell_source


def _text_or_file(given: str) -> str:
    if given == "-":
        return decode_file(sys.stdin.buffer.read())
    if os.path.isfile(given):
        return decode_file(Path(given).read_bytes())
    if re.fullmatch(r"\S+\.[a-z]{2,8}", given):
        raise click.UsageError(f"there is no file {given}")
    return given


@click.command()
@click.argument("brief")
@click.option("-s", "--section", "sections", multiple=True, help="A section's title. Repeatable.")
@click.option("--outline", type=click.File("rb"), help="A file with one title a line.")
@click.option("--model", required=True)
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="By default, standard output.")
@click.option("--format", type=click.Choice(("markdown", "json")), default="markdown", show_default=True)
@click.option("--workdir", type=click.Path(file_okay=False), help="Where to keep the parts, even after a success.")
@click.option(
    "--review", metavar="FOLDER", help="Render the pages there. On a terminal, ask before writing the result."
)
@click.option("--max-tokens", type=click.IntRange(1))
@click.option("--base-url", help="By default OPENAI_BASE_URL. The key is OPENAI_API_KEY.")
@json_option
def generate(
    brief: str, sections: tuple[str, ...], outline: Any, output: Path | None, review: str | None, **options: Any
) -> None:
    """Write a long document one section at a time. Run it again to resume.

    BRIEF is the text itself, a file, or - for standard input.
    """
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from notif_router import generate_in_parts, review_pages

    lines = decode_file(outline.read()).splitlines() if outline else []
    lines = [line for line in lines if line.strip()]
    # One "# " heading above others is the document's own title.
    if len(lines) > 1 and [line.startswith("# ") for line in lines] == [True] + [False] * (len(lines) - 1):
        del lines[0]
    titles = [*sections, *(re.sub(r"^\s*(?:#+|[-*]) +", "", line).strip() for line in lines)]
    if output and not output.parent.is_dir():
        raise click.UsageError(f"there is no folder {output.parent}")
    variables = environment().current()
    options |= {"base_url": options["base_url"] or variables.get("OPENAI_BASE_URL"), "source": shell_source()}
    progress = Progress(*Progress.get_default_columns()[:2], MofNCompleteColumn(), console=Console(stderr=True))
    task = progress.add_task("Sections", total=len(titles))

    def look(pages: list[Path]) -> bool:
        progress.stop()
        click.echo(f"Pages to look at: {len(pages)}, in {review}", err=True)
        return not sys.stdin.isatty() or click.confirm("Deliver the document?", err=True)

    try:
        with progress:
            document = generate_in_parts(
                _text_or_file(brief),
                titles,
                api_key=variables.get("OPENAI_API_KEY"),
                on_part=lambda part: progress.update(task, completed=part.index + 1),
                review=review_pages(review, look) if review else None,
                deliver=(lambda whole: write_atomically(output, whole)) if output else None,
                **options,
            )
    except (ValueError, ImportError) as error:
        raise click.UsageError(f"{error}. See --help.") from None
    data: dict[str, Any] = {"success": document.success, "content": document.content, "parts": len(document.parts)}
    data |= {"reused": sum(part.reused for part in document.parts), "error": document.error and vars(document.error)}
    report(data, lambda _: _show(data, output), ok=document.success)


def _show(data: dict[str, Any], output: Path | None) -> None:
    if error := data["error"]:
        click.echo(
            f"Failed ({error['kind']}): {error['message']}\nParts kept: {data['parts']}. Run it again to resume.",
            err=True,
        )
    elif output:
        click.echo(
            f"Wrote {output}: {len(data['content'].split())} words. Parts: {data['parts']}, {data['reused']} reused."
        )
    else:
        click.echo(data["content"], nl=False)
