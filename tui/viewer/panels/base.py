"""The base class of the panels."""

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from ..model.frame import Frame
from ..rendering.canvas import Canvas, Row, render_row
from ..rendering.styles import Palette, build_monochrome_palette, build_palette


class Panel(Widget):
    """Paints the latest frame on a canvas of the widget's size.

    It also draws the padding and the border, and refreshes only the changed lines. Textual's implementation
    of these takes a third of the frame time.
    """

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.frame: Frame | None = None
        self.palette: Palette = {}
        self._titles = ("", "")
        self._cache_key: object = None
        self._rendered_rows: list[tuple[Row, Strip]] = []

    def paint_frame(self, canvas: Canvas, frame: Frame) -> None:
        raise NotImplementedError

    def get_cache_key(self, frame: Frame) -> object:
        """Return a value that changes whenever `frame` requires a repaint. The default always changes."""
        return object()

    def set_titles(self, title: str, subtitle: str = "") -> None:
        """Set the border's `title` and `subtitle`. Only a panel with top padding has a border."""
        self._titles = title, subtitle

    def show_frame(self, frame: Frame | None) -> None:
        self.frame, size, padding = frame, self.outer_size, self.styles.padding
        if not (frame and self.palette):
            return
        previous_key, self._cache_key = self._cache_key, (size, padding, self.get_cache_key(frame))
        if self._rendered_rows and previous_key == self._cache_key:
            return
        canvas = Canvas(max(size.width - padding.width, 0), max(size.height - padding.height, 0))
        if canvas.width and canvas.height:
            self.paint_frame(canvas, frame)
        if padding.top:
            rows = canvas.get_bordered_rows(padding.left, *self._titles)
        else:
            rows = canvas.get_padded_rows(padding.left)
        self._update_rows(rows)

    def _update_rows(self, rows: list[Row]) -> None:
        """Render the `rows` that have changed, and refresh each range of them."""
        previous, self._rendered_rows = self._rendered_rows, []
        dirty_ranges: list[range] = []
        for y, row in enumerate(rows):
            if y < len(previous) and previous[y][0] == row:
                self._rendered_rows.append(previous[y])
                continue
            self._rendered_rows.append((row, render_row(row, self.palette)))
            start = dirty_ranges.pop().start if dirty_ranges and dirty_ranges[-1].stop == y else y
            dirty_ranges.append(range(start, y + 1))
        if dirty_ranges:
            width, (top, _, _, left) = self.outer_size.width, self.styles.padding
            self.refresh(*(Region(-left, ys.start - top, width, len(ys)) for ys in dirty_ranges))

    def update_palette(self) -> None:
        """Rebuild the palette from the current theme and the app's line filters, and repaint."""
        if self.app.no_color:
            palette = build_monochrome_palette()
        else:
            palette = build_palette(self.rich_style, self.app.current_theme.dark)
        segments = [Segment(name, style) for name, style in palette.items()]
        for line_filter in self.get_line_filters():
            segments = line_filter.apply(segments, self.background_colors[1])
        self.palette, self._rendered_rows = {name: style or Style() for name, style, _ in segments}, []
        self.show_frame(self.frame)

    def on_resize(self) -> None:
        self.update_palette()

    def render_line(self, y: int) -> Strip:
        # Textual calls this only to hit-test text selection, and the default renders the entire widget.
        return Strip([])

    def render_lines(self, crop: Region) -> list[Strip]:
        lines = [strip.crop(crop.x, crop.right) for _, strip in self._rendered_rows[crop.y : crop.bottom]]
        # Between a resize and the next repaint, the rendered rows have the previous size.
        lines += [Strip([])] * (crop.height - len(lines))
        fill_style = self.palette.get("text")
        return [
            line if line.cell_length == crop.width else line.extend_cell_length(crop.width, fill_style)
            for line in lines
        ]
