"""The words of a plot, which may be the user's own, in any script."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.text import Text


def set_text(text: Text, label: str, most_letters: int) -> None:
    """Shows the label as it is spelt, without its middle if it is long."""
    if len(label) > most_letters:
        label = f"{label[: most_letters // 2]}…{label[-most_letters // 2 :]}"
    label, families = _drawable(label, list(text.get_fontfamily()))
    text.set(text=label, fontfamily=families, parse_math=False, usetex=False)


def _drawable(label: str, families: list[str]) -> tuple[str, list[str]]:
    """The label and fonts that have its letters. One that no font has becomes an escape, which
    says more than an empty box and draws without a warning."""
    from matplotlib import font_manager

    missing = {letter for letter in label if letter.isprintable()}
    installed = sorted(
        {
            font.name
            for font in font_manager.fontManager.ttflist
            # That font's glyphs are placeholders, one for every letter there is.
            if font.weight == 400 and font.style == "normal" and "Last Resort" not in font.name
        }
    )
    chosen = []
    for family in families + installed:
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        font = font_manager.get_font(path)
        found = {letter for letter in missing if font.get_char_index(ord(letter))}
        if found:
            chosen.append(family)
            missing -= found
        if not missing:
            break
    letters = [ascii(c)[1:-1] if c in missing or not c.isprintable() else c for c in label]
    return "".join(letters), families + [family for family in chosen if family not in families]
