"""The named styles of the panels, and the Textual themes that match them."""

from functools import cache

from rich.color import Color, blend_rgb
from rich.color_triplet import ColorTriplet
from rich.style import Style
from textual.theme import Theme

STYLES = {  # For a dark theme and for a light theme.
    "text": ("#d8dee9", "#1f2430"),
    "strong": ("bold #ffffff", "bold #000000"),
    "dim": ("#8b95a7", "#5b6472"),
    "faint": ("#4a5468", "#aab2bf"),
    "title": ("bold #d8dee9", "bold #1f2430"),
    "border": ("#3a4358", "#b9c0cc"),
    "accent": ("bold #7dcfff", "bold #0b61a4"),
    "adversary": ("#cdb891", "#7a6030"),
    "generator": ("#7dcfff", "#0b61a4"),
    "timely": ("#73daa0", "#0f7b45"),
    "late": ("#f2d16b", "#8a6d00"),
    "hallucination": ("#ff6b81", "#c9183d"),
    "error": ("bold #ff9580", "bold #a82a00"),
    "speculation": ("#c79bff", "#7a35c9"),
    "A": ("#ff9e64", "#b84e00"),
    "B": ("#5ad1e6", "#00739a"),
    "keyword": ("#a9a1f0", "#5b45b8"),
    "function": ("#82b4f5", "#1f5bb5"),
    "string": ("#a8c98a", "#48701c"),
    "number": ("#e8ab85", "#a1511a"),
    "changed": ("bold #ffc777", "bold #8f5a00"),
}
HIGHLIGHT_COLORS = ("#2c3550", "#d9e4f5")
HIGHLIGHT_SUFFIX = "*"
"""Appended to a style name, selects the variant that marks the playhead."""

MIN_TEXT_CONTRAST = 4.0
MIN_HIGHLIGHT_CONTRAST = 1.2
MIN_DECORATION_CONTRASTS = {"faint": 2.0, "faint*": 1.5, "border": 1.5, "border*": 1.5}

Palette = dict[str, Style]


def compute_contrast(left: Color, right: Color) -> float:
    """Return the WCAG contrast ratio of `left` and `right`, from 1 to 21."""
    darker, lighter = sorted(_compute_luminance(color.get_truecolor()) for color in (left, right))
    return (lighter + 0.05) / (darker + 0.05)


@cache
def _compute_luminance(color: ColorTriplet) -> float:
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in color.normalized)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def _ensure_contrast(color: Color, background: Color | None, min_contrast: float, is_dark: bool) -> Color:
    """Blend `color` with white if `is_dark`, or else black, until it has `min_contrast` to `background`."""
    if background is None or background.is_default:  # The terminal's default colour is unknown.
        return color
    original, limit = color.get_truecolor(), ColorTriplet(255, 255, 255) if is_dark else ColorTriplet(0, 0, 0)
    for percentage in range(2, 101, 2):
        if compute_contrast(color, background) >= min_contrast:
            break
        color = Color.from_triplet(blend_rgb(original, limit, percentage / 100))
    return color


@cache
def build_palette(base_style: Style, is_dark: bool) -> Palette:
    """Return each named style, and its highlighted variant, adjusted to the background of `base_style`."""
    highlight = Color.parse(HIGHLIGHT_COLORS[not is_dark])
    highlight = _ensure_contrast(highlight, base_style.bgcolor, MIN_HIGHLIGHT_CONTRAST, is_dark)
    palette = {}
    for name, variants in STYLES.items():
        style = Style.parse(variants[not is_dark])
        assert style.color
        for key, background in ((name, base_style.bgcolor), (name + HIGHLIGHT_SUFFIX, highlight)):
            min_contrast = MIN_DECORATION_CONTRASTS.get(key, MIN_TEXT_CONTRAST)
            color = _ensure_contrast(style.color, background, min_contrast, is_dark)
            palette[key] = base_style + style + Style(color=color, bgcolor=background)
    return palette


def build_monochrome_palette() -> Palette:
    """Return the named styles without colours. The highlighted variants use reverse video."""
    palette = {}
    for name, variants in STYLES.items():
        is_bold = Style.parse(variants[0]).bold
        palette[name] = Style(bold=is_bold, dim=name in MIN_DECORATION_CONTRASTS or None)
        palette[name + HIGHLIGHT_SUFFIX] = Style(bold=is_bold, reverse=True)
    return palette


def _create_theme(name: str, is_dark: bool, background: str, surface: str) -> Theme:
    colors = {style_name: variants[not is_dark].split()[-1] for style_name, variants in STYLES.items()}
    return Theme(
        name,
        dark=is_dark,
        primary=colors["accent"],
        success=colors["timely"],
        warning=colors["late"],
        error=colors["hallucination"],
        foreground=colors["text"],
        background=background,
        surface=surface,
        panel=colors["border"],
    )


THEMES = [
    _create_theme("timelygen", True, "#14171f", "#1b2030"),
    _create_theme("timelygen-light", False, "#fbfaf7", "#eef1f6"),
]
