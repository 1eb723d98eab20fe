"""A report as a PDF and as a workbook, and the logo at its head."""

import io
import json
import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import IO, Any

from projects import audit
from projects.documents.content import PLAIN, SHARE, Document, Table
from projects.errors import Refusal
from projects.models import Logo, Project, User

TYPES = {
    "pdf": "application/pdf",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
_TEMPLATE = Path(__file__).with_name("report.typ")
_FONTS = ("noto_cjk_sans_jp_regular", "noto_cjk_sans_jp_bold")
_LOGO_BYTES, _LOGO_PIXELS, _LOGO_SIZE = 5_000_000, 25_000_000, (600, 200)


def logo_of(project_id: int) -> bytes:
    return bytes(
        Logo.objects.filter(project=project_id).values_list("image", flat=True).first() or b""
    )


def set_logo(project: Project, file: IO[bytes] | None, by: User) -> None:
    """None removes it. The picture is drawn anew, so only its pixels are kept."""
    from PIL import Image, ImageOps

    if file is None:
        Logo.objects.filter(project=project).delete()
    else:
        refusal = Refusal("A logo must be a PNG or a JPEG, of up to 5 MB and 25 megapixels.")
        content, kept = file.read(_LOGO_BYTES + 1), io.BytesIO()
        try:
            picture = Image.open(io.BytesIO(content), formats=["PNG", "JPEG"])
            if len(content) > _LOGO_BYTES or picture.width * picture.height > _LOGO_PIXELS:
                raise refusal
            small = ImageOps.exif_transpose(picture).convert("RGBA")
            small.thumbnail(_LOGO_SIZE)
            small.save(kept, "PNG", icc_profile=None)
        except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
            raise refusal from None
        Logo.objects.update_or_create(project=project, defaults={"image": kept.getvalue()})
    audit.record(project.pk, by, f"{'Changed' if file else 'Removed'} the logo of {project}")


@cache
def _fonts() -> Any:
    """The server's own are ignored, so that a report looks the same wherever it is made."""
    from typst import Fonts

    folders = [str(distribution(name).locate_file(name)) for name in _FONTS]
    return Fonts(include_system_fonts=False, font_paths=folders)


def pdf(document: Document, logo: bytes = b"") -> bytes:
    """The words go in as data, and so are never read as markup."""
    import typst

    text = json.dumps(document, ensure_ascii=False)
    # The two languages draw some of the same characters differently.
    script = "ja" if re.search("[\u3040-\u30ff]", text) else "zh"
    inputs = {"document": text, "logo": json.dumps(list(logo)), "script": script}
    made = typst.compile(str(_TEMPLATE), font_paths=_fonts(), sys_inputs=inputs)
    assert isinstance(made, bytes)
    return made


def xlsx(document: Document, logo: bytes = b"") -> bytes:
    """A sheet for each section, with unrounded numbers."""
    from xlsxwriter import Workbook

    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        bold = book.add_format({"bold": True, "text_wrap": True})

        def add(name: str, sentences: list[str], tables: list[Table]) -> Any:
            sheet, y = book.add_worksheet(name), len(sentences) + bool(sentences)
            sheet.set_column(0, 0, 28)
            sheet.set_column(1, 12, 16)
            for n, sentence in enumerate(sentences):
                sheet.write_string(n, 0, sentence)
            for table in tables:
                for x, decimals in enumerate(table["decimals"]):
                    sheet.write_string(y, x, table["titles"][x], bold)
                    form = book.add_format({"num_format": _format(decimals)})
                    write = sheet.write_string if decimals is None else sheet.write_number
                    for n, row in enumerate(table["values"], y + 1):
                        if row[x] is not None:
                            write(n, x, row[x], form)
                y += len(table["values"]) + 2
            return sheet

        head = [document["title"], document["project"], document["tunnel"], document["lead"]]
        comments = [f"{author}: {text}" for author, text in document["comments"]]
        first = add("Summary", [*head, *comments, document["note"]], [document["summary"]])
        if logo:
            size = {"x_scale": 0.3, "y_scale": 0.3}
            first.insert_image(0, 5, "logo.png", {"image_data": io.BytesIO(logo), **size})
        for section in document["sections"]:
            add(section["title"], section["sentences"], section["tables"])
    return file.getvalue()


def _format(decimals: int | None) -> str:
    if decimals is None or decimals == PLAIN:
        return "General"
    return "0%" if decimals == SHARE else f"#,##0.{'0' * decimals}".rstrip(".")
