"""A table of results: as numbers for a spreadsheet, and as text for the page and for LaTeX."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

from pathjudge.render import wording
from pathjudge.stats.estimate import Estimate
from pathjudge.tabular.writer import Cell
from pathjudge.text import printable, shorten

Kind = Literal["text", "prose", "count", "flag", "p", "margin", "share", "points", "coefficient"]
Value = Cell | Estimate
Record = Mapping[str, Value]

_ESTIMATES = {
    "share": wording.share_cell,
    "points": wording.difference_cell,
    "coefficient": wording.coefficient_cell,
}
_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': "''",
    "`": r"\textasciigrave{}",
    # At the start of a row, these would be read as options of the line break before it.
    "[": "{[}",
    "*": "{*}",
    "−": "$-$",
    "±": r"$\pm$",
    "–": "--",
    "…": r"\ldots{}",
    "κ": r"$\kappa$",
    "α": r"$\alpha$",
    "π": r"$\pi$",
}
_ROWS_ON_A_PAGE = 35
_PROSE_CHARACTERS = 400


class Heading(NamedTuple):
    key: str
    """For spreadsheets. An estimate adds KEY_low and KEY_high. Empty to leave out."""
    title: str
    """The header for readers. Without one, the column is for spreadsheets only."""
    kind: Kind = "text"


def headings(kind: Kind = "text", /, **titles: str) -> list[Heading]:
    """Neighbouring columns of one kind, each as ``key="Title"``."""
    return [Heading(key, title, kind) for key, title in titles.items()]


@dataclass(frozen=True)
class ResultTable:
    title: str
    columns: Sequence[Heading]
    rows: Sequence[Sequence[Value]]
    note: str = ""

    @classmethod
    def of(
        cls, title: str, columns: Sequence[Heading], records: Iterable[Record], note: str = ""
    ) -> Self:
        """Each column takes its value by key, so no figure can slip under another's heading."""
        return cls(title, columns, [[each[c.key] for c in columns] for each in records], note)

    def numbers(self) -> tuple[list[str], list[list[Cell]]]:
        """Unrounded, with shares and differences as fractions of 1."""
        header = [
            column.key + suffix
            for column in self.columns
            if column.key
            for suffix in (("", "_low", "_high") if column.kind in _ESTIMATES else ("",))
        ]
        rows = [
            [
                part
                for column, value in zip(self.columns, row, strict=True)
                if column.key
                for part in _parts(column.kind, value)
            ]
            for row in self.rows
        ]
        return header, rows

    def texts(self) -> tuple[list[Heading], list[list[str]]]:
        """Without the columns that have nothing to say."""
        shown = [
            at
            for at, column in enumerate(self.columns)
            if column.title
            and any(row[at] is not None and row[at] is not False for row in self.rows)
        ]
        rows = [[_text(self.columns[at].kind, row[at]) for at in shown] for row in self.rows]
        return [self.columns[at] for at in shown], rows

    def latex(self, label: str) -> str:
        columns, rows = self.texts()
        layout = "".join({"text": "l", "prose": "p{3.2cm}"}.get(c.kind, "r") for c in columns)
        header, *body = (
            " & ".join(map(_escaped, row)) + r" \\" for row in [[c.title for c in columns], *rows]
        )
        caption = _escaped(f"{self.title}. {self.note}")
        caption = f"\\caption{{{caption}}}\\label{{tab:{label}}}"
        if len(rows) > _ROWS_ON_A_PAGE:
            lines = [
                r"% Needs \usepackage{booktabs,longtable}",
                f"{{\\footnotesize\\begin{{longtable}}{{{layout}}}",
                *(caption + r" \\", r"\toprule", header, r"\midrule", r"\endfirsthead"),
                *(r"\toprule", header, r"\midrule", r"\endhead"),
                *(*body, r"\bottomrule", r"\end{longtable}}"),
            ]
        else:
            lines = [
                r"% Needs \usepackage{booktabs,graphicx}",
                *(r"\begin{table}", r"\centering\small", caption),
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                f"\\begin{{tabular}}{{{layout}}}",
                *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
                *(r"\end{tabular}}", r"\end{table}"),
            ]
        return "\n".join(lines) + "\n"


def _parts(kind: Kind, value: Value) -> list[Cell]:
    if isinstance(value, Estimate):
        return [value.value, value.low, value.high]
    return [value, None, None] if kind in _ESTIMATES else [value]


def _text(kind: Kind, value: Value) -> str:
    if isinstance(value, Estimate):
        return _ESTIMATES[kind](value)
    if isinstance(value, str):
        return shorten(value, _PROSE_CHARACTERS) if kind == "prose" else value
    if value is None:
        return "–"
    if kind == "flag":
        return "yes" if value else ""
    return {"p": wording.p_value, "margin": wording.margin}.get(kind, "{:,}".format)(value)


def _escaped(text: str) -> str:
    text = re.sub("-(?=-)", "-\0", printable(" ".join(text.split())))
    return "".join(_LATEX.get(character, character) for character in text).replace("\0", "{}")
