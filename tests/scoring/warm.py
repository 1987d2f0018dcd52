"""Imported by the process that the faulty runs are forked from, so that each starts at once."""

from pathlib import Path

import deltalake  # noqa: F401
import pyiceberg.io.pyarrow
import pyiceberg.table  # noqa: F401  Not its catalog, which reads the configuration on import.
import sqlalchemy.orm  # noqa: F401

from batchcls import Classifier, score  # noqa: F401

Classifier.load(Path(__file__).parents[1] / "formats/v2/single").predict(["my parcel"])
