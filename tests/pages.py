"""Reading a report's page."""

from html.parser import HTMLParser


class Page(HTMLParser):
    """Its tags and links, its text with single spaces, the cells of each row, and each curve's points."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.rows, self.curves, self._pieces = set(), set(), [], [], []
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links |= {value for key, value in attributes if key in ("href", "src")}
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self._cell_start = len(self._pieces)
        elif tag == "polyline":
            self.curves.append(
                [tuple(map(float, xy.split(","))) for xy in dict(attributes)["points"].split()]
            )

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.rows[-1].append("".join(self._pieces[self._cell_start :]).strip())

    def handle_data(self, data):
        self._pieces.append(data)
