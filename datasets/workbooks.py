"""The cells of Excel and OpenDocument workbooks, as text."""

from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_workbook(path: Path) -> dict[str, list[list[str]]]:
    """The rows of each visible sheet, by its name. Raises ValueError if it cannot be opened."""
    sheets, has_merges = {}, path.suffix.lower() != ".ods"
    try:
        with path.open("rb") as content, CalamineWorkbook.from_filelike(content) as workbook:
            for about in workbook.sheets_metadata:
                if (about.typ, about.visible) != (
                    SheetTypeEnum.WorkSheet,
                    SheetVisibleEnum.Visible,
                ):
                    continue
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=has_merges)
                rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
                # A cell that is merged down a column speaks for each of its rows.
                for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else []:
                    for row in rows[top + 1 : bottom + 1]:
                        row[left : left + 1] = rows[top][left : left + 1]
                sheets[about.name] = rows
    except (CalamineError, OSError) as error:
        raise ValueError(error) from error
    return sheets


def _text(cell: object) -> str:
    # A workbook stores the number 7 as 7.0.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()
