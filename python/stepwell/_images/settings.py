"""The options that shape a dataset. It stores them, so that a resumed job cannot mix two kinds."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from stepwell._commands import CommandError
from stepwell._errors import quote

DEFAULT_SIZE = 512
LARGEST_SIZE = 8192

# This one also marks the dataset as one that pack may continue. Release 1.0 stored no other.
PATCH_SIZE = "stepwell.patch_size"
STRIDE = "stepwell.stride"
LEVEL = "stepwell.level"
MIN_TISSUE = "stepwell.min_tissue"
FORM = "stepwell.form"
LABELS = "stepwell.labels"
ATTRIBUTES = (PATCH_SIZE, STRIDE, LEVEL, MIN_TISSUE, FORM, LABELS)


class Settings(NamedTuple):
    size: int
    stride: int
    level: int = 0
    min_tissue: float = 0.0
    rgb: bool = False
    columns: Mapping[str, str] | None = None  # the name of each label's type
    is_old: bool = False  # Release 1.0 began the dataset, and should still be able to read it.

    @classmethod
    def stored(cls, attrs: Mapping[str, Any]) -> Settings | None:
        size = attrs.get(PATCH_SIZE)
        if not isinstance(size, (int, np.integer)) or size <= 0:
            return None
        return cls(
            int(size),
            int(attrs.get(STRIDE, size)),
            int(attrs.get(LEVEL, 0)),
            float(attrs.get(MIN_TISSUE, 0)),
            attrs.get(FORM, "rgb") == "rgb",
            json.loads(attrs.get(LABELS, "null")),
            FORM not in attrs,
        )

    def attrs(self) -> dict[str, Any]:
        attrs = {
            PATCH_SIZE: self.size,
            STRIDE: self.stride,
            LEVEL: self.level,
            MIN_TISSUE: self.min_tissue,
            FORM: "rgb" if self.rgb else "source",
        }
        return attrs | ({LABELS: json.dumps(self.columns)} if self.columns else {})

    def require(self, path: str, given: Mapping[str, Any]) -> None:
        """Refuse the options, by their fields' names, that differ."""
        for field, value in given.items():
            if value != (stored := getattr(self, field)):
                difference = {
                    "size": f"has patches of size {stored}, not {value}",
                    "rgb": "was begun without --rgb",
                    "columns": f"was begun with {describe(stored)}, not {describe(value)}",
                }.get(field, f"was begun with --{field.replace('_', '-')} {stored}, not {value}")
                remedy = "set_attrs labels its patches, or " if field == "columns" else ""
                raise CommandError(f"{quote(path)} {difference}; {remedy}--force replaces it")


def describe(columns: object) -> str:
    if not isinstance(columns, Mapping):
        return "no --labels"
    return "the labels " + ", ".join(f"{quote(name)} ({kind})" for name, kind in columns.items())
