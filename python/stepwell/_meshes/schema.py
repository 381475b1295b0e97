"""The attribute `vtk.xml`, in which programs written for ADIOS2 describe their mesh."""

from __future__ import annotations

from dataclasses import dataclass, field
from xml.etree import ElementTree

from stepwell._errors import quote
from stepwell._meshes.fields import UnfitError

SCHEMA = "vtk.xml"


@dataclass
class Schema:
    """The names are those of variables."""

    arrays: dict[str, bool] = field(default_factory=dict)  # with whether it lies on the cells
    time: str | None = None
    # Of image data. The arrays' own shapes decide its size, which programs often state wrongly.
    placement: dict[str, list[float]] = field(default_factory=dict)
    long_axes: int = 3
    # Of an unstructured grid: the points, the connectivity and the types; and what counts them.
    geometry: list[str] = field(default_factory=list)
    counts: list[str] = field(default_factory=list)


def numbers(element: ElementTree.Element, key: str, count: int) -> list[float]:
    text = element.get(key, "")
    try:
        values = [float(word) for word in text.split()]
    except ValueError:
        values = []
    if len(values) != count:
        raise UnfitError(f"its {key} is {quote(text)}, and not {count} numbers")
    return values


def read_geometry(piece: ElementTree.Element, schema: Schema) -> None:
    points = piece.find("Points/DataArray[@Name]")
    cells = {array.get("Name") for array in piece.iterfind("Cells/DataArray")}
    if points is None or not cells >= {"connectivity", "types"}:
        raise UnfitError("it does not name the points, the connectivity and the types")
    if points.get("Ordering") == "SOA":
        raise UnfitError("its points are in the order SOA, and not in rows")
    schema.geometry = [points.attrib["Name"], "connectivity", "types"]
    schema.counts = [*piece.attrib.values(), "NumberOfEntities"]  # DOLFINx writes that one too.


def parse_schema(text: object) -> Schema:
    if not isinstance(text, (str, bytes)):
        raise UnfitError("it is not text")
    try:
        root = ElementTree.fromstring(text.strip())  # Programs indent it, which XML forbids.
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UnfitError(f"it is not XML ({error})") from None
    pieces = root.findall("ImageData/Piece") + root.findall("UnstructuredGrid/Piece")
    if len(pieces) != 1:
        raise UnfitError("it does not have one Piece of ImageData or of an UnstructuredGrid")
    schema = Schema()
    if (image := root.find("ImageData")) is None:
        read_geometry(pieces[0], schema)
    else:
        schema.placement = {key.lower(): numbers(image, key, 3) for key in ("Origin", "Spacing")}
        extent = numbers(image, "WholeExtent", 6)
        schema.long_axes = sum(extent[at + 1] - extent[at] > 1 for at in (0, 2, 4))
    for tag in ("PointData", "CellData"):
        for array in pieces[0].iterfind(f"{tag}/DataArray[@Name]"):
            if array.attrib["Name"] == "TIME":
                schema.time = (array.text or "").strip()
            elif array.attrib["Name"] != "CYCLE":
                schema.arrays[array.attrib["Name"]] = tag == "CellData"
    return schema
