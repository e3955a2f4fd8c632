"""The report's Markdown as one HTML page that needs no other file."""

from base64 import b64encode
from collections.abc import Mapping
from itertools import pairwise

from markdown_it import MarkdownIt

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Reproducing the published experiments</title>
<style>
body { font: 16px/1.5 Georgia, serif; max-width: 84rem; margin: 2rem auto; padding: 0 1rem }
p, ul { max-width: 56rem }
h2 { border-top: 1px solid #999; margin-top: 3rem; padding-top: 1rem }
img { max-width: 100% }
table { border-collapse: collapse; font: 13px/1.4 system-ui, sans-serif; margin: 1rem 0 }
h2 ~ table { display: block; max-height: 30rem; overflow: auto }
th { position: sticky; top: 0; background: white; box-shadow: 0 1px #333 }
th, td { padding: 0.2rem 0.6rem; text-align: left; vertical-align: top }
td:first-child, td[style] { white-space: nowrap }
tbody tr:nth-child(even) { background: #f3f3f3 }
td strong { color: #b00020 }
@media print { h2 ~ table { max-height: none } }
</style>
"""


def of(text: str, pictures: Mapping[str, bytes]) -> str:
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    tokens = parser.parse(text)
    for token, following in pairwise(tokens):
        if token.type == "heading_open" and token.tag == "h2":
            token.attrSet("id", following.content)
        for image in (child for child in token.children or () if child.type == "image"):
            data = b64encode(pictures[str(image.attrs["src"])]).decode()
            image.attrSet("src", f"data:image/png;base64,{data}")
    return _HEAD + str(parser.renderer.render(tokens, parser.options, {})) + "</html>\n"
