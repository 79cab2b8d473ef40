"""What each class is made of and weighs, and what each material's treatments emit and use."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wastebench.datasets.errors import WastebenchError, listing
from wastebench.datasets.taxonomy.bins import TREATMENTS
from wastebench.datasets.taxonomy.names import fold
from wastebench.datasets.taxonomy.published import english_name
from wastebench.datasets.text import Row, UnreadableText, read_rows, to_number

ITEM_COLUMNS = (
    "class",
    "material",
    "grams_low",
    "grams_high",
    "substance",
    "mg_low",
    "mg_high",
    "source",
)
FACTOR_COLUMNS = ("material", "treatment", "kg_co2e_per_kg", "mj_per_kg", "source")
# Other columns are remarks, but one of these under a wrong title must not be passed over.
_QUANTITY = re.compile(r"gram|mass|weight|low|high|co2|energy|(\b|_)(k?g|mg|mj)(\b|_)")


@dataclass(frozen=True)
class Item:
    material: str
    grams: tuple[float, float]
    substance: str
    """A hazardous one that it holds, if any."""
    milligrams: tuple[float, float]
    source: str


@dataclass(frozen=True)
class Factor:
    """Net of what the treatment displaces. None is not known, which is not zero."""

    kg_co2e_per_kg: float | None
    mj_per_kg: float | None
    source: str


@dataclass
class Factors:
    items: dict[str, Item] = field(default_factory=dict)
    treatments: dict[tuple[str, str], Factor] = field(default_factory=dict)

    own_classes: list[str] = field(default_factory=list)
    """Those that the user's files name."""

    @classmethod
    def load(cls, own: Sequence[Path] = ()) -> "Factors":
        """Ours, with the rows of the user's `own` files in their place."""
        factors = cls()
        for path in (
            Path(__file__).with_name("factors.csv"),
            Path(__file__).with_name("items.csv"),
            *own,
        ):
            factors._read(path)
        known = {material for material, _ in factors.treatments}
        if unknown := {
            one.material for one in factors.items.values() if fold(one.material) not in {*known, ""}
        }:
            raise WastebenchError(
                f"There are no factors for the material {listing(sorted(unknown))}. Add them in "
                f"another --factors file, or choose from {listing(sorted(known), 40)}."
            )
        return factors

    def item(self, label: str) -> Item | None:
        return self.items.get(fold(label)) or self.items.get(fold(english_name(label)))

    def factor(self, material: str, treatment: str) -> Factor | None:
        return self.treatments.get((fold(material), treatment))

    def _read(self, path: Path) -> None:
        def titles(row: Row) -> list[str]:
            return ["_".join(fold(cell).split()) for cell in row]

        rows = read_rows(
            path, lambda row: len(row) > 1 and bool({"class", "treatment"} & {*titles(row)})
        )
        if not rows:
            raise UnreadableText(
                path, f"it needs the columns {listing(ITEM_COLUMNS)}, or {listing(FACTOR_COLUMNS)}"
            )
        header = titles(rows[0])
        allowed = (*ITEM_COLUMNS, "grams", "mg") if "class" in header else FACTOR_COLUMNS
        if strays := [
            title for title in header if _QUANTITY.search(title) and title not in allowed
        ]:
            raise UnreadableText(
                path, f"it has {listing(strays)}, where it may have {listing(allowed)}"
            )
        for row in (row for row in rows[1:] if row != rows[0]):
            if any(row[len(header) :]):
                raise UnreadableText(path, f"the row of {row[0]} has more cells than the header")
            cells = _Cells(path, dict(zip(header, row, strict=False)))
            self._add_item(cells) if "class" in header else self._add_factor(cells)

    def _add_item(self, cells: "_Cells") -> None:
        old, substance = self.item(cells.text("class")), cells.text("substance")
        grams, milligrams = cells.span("grams") or (old and old.grams), cells.span("mg")
        if not grams:
            raise cells.fault("has no mass in grams")
        if substance and not milligrams:
            raise cells.fault(f"names {substance}, but not its milligrams")
        if cells.path.parent != Path(__file__).parent:
            self.own_classes.append(cells.text("class"))
        # What a user's row leaves out stays as it was.
        self.items[fold(cells.text("class"))] = Item(
            cells.text("material") or (old.material if old else ""),
            grams,
            substance or (old.substance if old else ""),
            milligrams or (old.milligrams if old else (0, 0)),
            cells.source,
        )

    def _add_factor(self, cells: "_Cells") -> None:
        treatment = fold(cells.text("treatment"))
        if treatment not in TREATMENTS:
            raise cells.fault(
                f"has the treatment '{treatment}', and not one of {listing(TREATMENTS)}"
            )
        old = self.factor(cells.text("material"), treatment)
        figures = [
            cells.number(name) if name in cells.cells or not old else getattr(old, name)
            for name in FACTOR_COLUMNS[2:4]
        ]
        self.treatments[fold(cells.text("material")), treatment] = Factor(
            figures[0], figures[1], cells.source
        )


@dataclass(frozen=True)
class _Cells:
    path: Path
    cells: dict[str, str]

    @property
    def source(self) -> str:
        return self.text("source") or self.path.name

    def text(self, title: str) -> str:
        return self.cells.get(title, "")

    def number(self, title: str) -> float | None:
        # An exported table guards a minus sign with an apostrophe, and spreadsheets write U+2212.
        text = self.text(title).removeprefix("'").replace("\u2212", "-")
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text):
            raise self.fault(
                f"has {title} '{text}', which could be read two ways; use a point or no mark"
            )
        if text and not math.isfinite(to_number(text)):
            raise self.fault(f"has '{text}' for {title}, which is not a plain number")
        return to_number(text) if text else None

    def span(self, unit: str) -> tuple[float, float] | None:
        ends = [
            one for end in ("_low", "", "_high") if (one := self.number(unit + end)) is not None
        ]
        if bool(self.text(f"{unit}_low")) != bool(self.text(f"{unit}_high")):
            raise self.fault(f"has only one end of its range of {unit}")
        if ends and not 0 <= ends[0] <= ends[-1]:
            raise self.fault(f"has {unit} from {ends[0]:g} to {ends[-1]:g}")
        return (ends[0], ends[-1]) if ends else None

    def fault(self, what: str) -> UnreadableText:
        return UnreadableText(
            self.path, f"the row of {self.text('class') or self.text('material')} {what}"
        )
