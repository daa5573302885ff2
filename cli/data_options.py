"""Options that override what is detected about a data file."""

from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from macgraph.documents.data_file import DataFile


def _option(help: str, name: str, metavar: str = "NAME") -> Any:
    return Option(name, help=help, metavar=metavar, show_default=False)


Format = Annotated[str | None, _option("The data's format, such as csv or conll. [detected]", "--format")]
TextColumn = Annotated[str | None, _option("The column or key with the text. [detected]", "--text-column")]
AnswerColumn = Annotated[str | None, _option("The column or key with the answer. [detected]", "--answer-column")]
Encoding = Annotated[str | None, _option("The data's encoding, such as cp1251. [detected]", "--encoding")]
Sheet = Annotated[str | None, _option("The sheet to read, if a workbook has several.", "--sheet")]
Annotator = Annotated[str | None, _option("Whose labels to read, if several people gave them.", "--annotator")]
Offsets = Annotated[str | None, _option("What span offsets count. [detected]", "--offsets", "code-points|utf-16")]
TagNames = Annotated[str | None, _option("The names of numbered tags, in order.", "--tag-names", "O,B-PER,...")]
OnlyLabels = Annotated[str | None, _option("Only these labels are private.", "--only-labels", "A,B")]
IgnoreLabels = Annotated[str | None, _option("These labels are not private.", "--ignore-labels", "A,B")]

FILE = {"data_format": Format, "text_column": TextColumn, "encoding": Encoding, "sheet": Sheet}
LABELS = {"answer_column": AnswerColumn, "annotator": Annotator, "offsets": Offsets, "tag_names": TagNames}
LABELS |= {"only_labels": OnlyLabels, "ignore_labels": IgnoreLabels}


def build_data_file(path: Path, context: Context) -> DataFile:
    """The path with whichever of the options above the command declares."""
    given = {name: context.params.get(name) for name in FILE | LABELS}
    return DataFile(path, format=given.pop("data_format"), **given)
