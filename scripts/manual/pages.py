"""Turn the repository's Markdown into the site's: with the output of each example after it."""

import html
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

from examples import Output

# A fence of python or sh is run. The word "folded" after the language hides its output at first.
_EXAMPLE = re.compile(
    r"^```(?P<language>python|sh)(?P<folded> folded)?\n(?P<code>.*?)^```\n",
    re.DOTALL | re.MULTILINE,
)
_FENCE = re.compile(r"^```.*?^```\n", re.DOTALL | re.MULTILINE)
_HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
_LINK = re.compile(r"(?<=\]\()[^)#:]+(?=[#)])")
# The README's stored picture stands in for the one that its example draws.
_STORED_PICTURE = re.compile(r"^<img .*\n", re.MULTILINE)
_THUMBNAIL_PIXELS = (600, 400)


@dataclass(frozen=True)
class Picture:
    """A figure of the site, with the place of its example and the code of that."""

    file: str
    page: str
    page_title: str
    heading: str
    anchor: str
    code: str


def name_on_site(page: Path) -> str:
    """Give a page's name, without a suffix."""
    if page.name == "README.md":
        return "index"
    return page.stem.lower()


def examples_of(page: Path) -> list[tuple[str, str]]:
    """Give the language and the code of each example."""
    return [(each["language"], each["code"]) for each in _EXAMPLE.finditer(page.read_text("utf-8"))]


def write_page(page: Path, outputs: list[Output], source: Path) -> list[Picture]:
    """Write a page and its files into Sphinx's `source` folder, and give its pictures."""
    name = name_on_site(page)
    text = _STORED_PICTURE.sub("", page.read_text("utf-8"))
    pictures: list[Picture] = []
    parts = []
    position = 0
    for number, (example, output) in enumerate(zip(_EXAMPLE.finditer(text), outputs, strict=True)):
        headings = _HEADING.findall(_FENCE.sub("", text[: example.start()]))
        anchor = f"{name}-example-{number + 1}"
        shown = []
        if output.text:
            shown.append(f"````{{code-block}} text\n:class: printed\n\n{output.text}\n````")
        for index, content in enumerate(output.pictures):
            file = f"{anchor}-{index + 1}.png"
            picture = Picture(file, name, headings[0], headings[-1], anchor, example["code"])
            (source / file).write_bytes(content)
            _write_thumbnail(source / file, source / "extra" / "thumbnails" / file)
            shown.append(_image(picture))
            if not example["folded"]:
                pictures.append(picture)
        if shown and example["folded"]:
            shown = ["<details><summary>Show the output</summary>", *shown, "</details>"]
        for report, content in output.reports.items():
            shown.append(_report(f"{anchor}-{report}", report, content, source))
        parts.append(_with_site_links(text[position : example.start()], page, source))
        parts.append(f'<span id="{anchor}" class="example"></span>')
        parts.append(f"```{example['language']}\n{example['code']}```")
        parts.extend(shown)
        position = example.end()
    parts.append(_with_site_links(text[position:], page, source))
    (source / f"{name}.md").write_text("\n\n".join(parts), "utf-8")
    return pictures


def write_gallery(pictures: list[Picture], source: Path) -> None:
    """Write a page of small pictures, each of which leads to the example that drew it."""
    lines = [
        "# Gallery\n",
        "Every picture here was drawn by an example of this manual. Choose one to see its code.",
    ]
    for title in dict.fromkeys(picture.page_title for picture in pictures):
        lines.append(f"\n## {title}\n")
        lines.append(cards([picture for picture in pictures if picture.page_title == title]))
    (source / "gallery.md").write_text("\n".join(lines) + "\n", "utf-8")


def cards(pictures: list[Picture], root: str = "") -> str:
    """Give one line of HTML with a thumbnail of each picture. `root` leads to the site's top."""
    links = [
        f'<a href="{root}{picture.page}.html#{picture.anchor}">'
        f'<img src="{root}thumbnails/{picture.file}" alt="">'
        f"<span>{html.escape(picture.heading.replace('`', ''))}</span></a>"
        for picture in pictures
    ]
    return f'<div class="gallery">{"".join(links)}</div>'


def _write_thumbnail(picture: Path, thumbnail: Path) -> None:
    with Image.open(picture) as image:
        image.thumbnail(_THUMBNAIL_PIXELS, Image.Resampling.LANCZOS)
        image.save(thumbnail)


def _image(picture: Picture) -> str:
    """Show a picture. Having a width makes Sphinx link it to its full size."""
    return (
        f"```{{image}} {picture.file}\n"
        f':alt: The figure of the example under "{picture.heading}"\n'
        ":class: drawn\n:width: 100%\n```"
    )


def _report(file: str, label: str, content: bytes, source: Path) -> str:
    """Put a report among the site's files, and give a link to it."""
    (source / "extra" / "reports" / file).write_bytes(content)
    return f'<p>Open <a href="reports/{file}">{label}</a>, the report that this example wrote.</p>'


def _with_site_links(text: str, page: Path, source: Path) -> str:
    """Point links at the site's pages, which share one folder. Other files are copied there."""

    def relink(link: re.Match[str]) -> str:
        target = page.parent / link[0]
        if target.suffix == ".md":
            return f"{name_on_site(target)}.md"
        shutil.copy(target, source)
        return target.name

    return _LINK.sub(relink, text)
