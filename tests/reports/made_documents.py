"""Files of every kind that a run may make."""

import io
import random

from skilleval.project.files import File

ACTIVE_PAGE = b"""<!doctype html><style>h1 { color: rgb(1, 2, 3) }</style><h1>Totals</h1>
<link rel="preconnect" href="HERE"><link rel="stylesheet" href="HERE/a.css"><img src="HERE/a.png">
<meta http-equiv="refresh" content="0;url=HERE/away"><iframe src="HERE/inner"></iframe>
<script>document.querySelector("h1").textContent = "Ran"</script><a href="HERE/link">Go</a>"""
ACTIVE_DRAWING = b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9" onload="alert(1)"/>'


def _saved(save, **options):
    stream = io.BytesIO()
    save(stream, **options)
    return stream.getvalue()


def noisy_png(seed, side=410):
    """About 505 KB at the usual size, since noise does not compress."""
    from PIL import Image

    image = Image.frombytes("RGB", (side, side), random.Random(seed).randbytes(3 * side * side))
    return _saved(image.save, format="PNG")


def documents(server_address="http://127.0.0.1:9"):
    import docx
    import openpyxl
    from PIL import Image

    book, letter, sheet = openpyxl.Workbook(), docx.Document(), Image.new("RGB", (120, 160), "teal")
    for row in (["Region", "Total"], ["North", 1250]):
        book.active.append(row)
    letter.add_paragraph("Dear finance team")
    return (
        File("totals.xlsx", _saved(book.save)),
        File("letter.docx", _saved(letter.save)),
        File("out/report.pdf", _saved(sheet.save, format="PDF", save_all=True, append_images=[sheet])),
        File("broken.pdf", b"not a PDF"),
        File("rows.csv", '\ufeffname,note\r\n发票,"a, b"\r\n'.encode()),
        File(
            "notes.md",
            b"# Findings\n\n| a | b |\n|--:|---|\n| 1 | <b>2</b> ![x](http://127.0.0.1:9/x.png) |\n",
        ),
        File("page.html", ACTIVE_PAGE.replace(b"HERE", server_address.encode())),
        File("drawing.svg", ACTIVE_DRAWING),
        File("chart.png", noisy_png(0)),
        File("data.bin", bytes(range(256))),
        File("empty.txt", b""),
    )
