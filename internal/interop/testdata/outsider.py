"""PyIceberg as another engine on the lakehouse: a JSON request on each line in, a reply on each line out."""

import json
import sys
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa
from pyiceberg.catalog import load_catalog
from pyiceberg.types import StringType

properties = json.loads(sys.argv[1])
catalog = load_catalog(properties.pop("name", "lake"), **properties)

EVENTS = pa.schema([
    ("id", pa.int64()), ("ts", pa.timestamp("us")), ("region", pa.string()),
    ("amount", pa.decimal128(9, 2)), ("tags", pa.list_(pa.string())),
])


def events(first: int, count: int) -> pa.Table:
    ids = range(first, first + count)
    return pa.table([
        list(ids),
        [datetime(2024, 1, 1) + timedelta(hours=i % 72) for i in ids],
        [["eu", "a/b", "x y", None][i % 4] for i in ids],
        [Decimal(i) / 100 for i in ids],
        [["t"] * (i % 3) for i in ids],
    ], schema=EVENTS)


def create(name: str) -> None:
    catalog.create_namespace(name.split(".")[0])
    with catalog.create_table(name, EVENTS).update_spec() as spec:
        spec.add_identity("region")


def append(name: str, first: int, count: int) -> None:
    catalog.load_table(name).append(events(first, count))


def delete(name: str, condition: str) -> None:
    catalog.load_table(name).delete(condition)


def add_column(name: str, column: str) -> None:
    with catalog.load_table(name).update_schema() as schema:
        schema.add_column(column, StringType())


def read(name: str, condition: str = "true") -> list[dict[str, Any]]:
    return catalog.load_table(name).scan(row_filter=condition).to_arrow().to_pylist()


def summary(name: str) -> dict[str, str]:
    return catalog.load_table(name).current_snapshot().summary.additional_properties


def tables(namespace: str) -> list[str]:
    return [".".join(name) for name in catalog.list_tables(namespace)]


ACTIONS = {f.__name__: f for f in (create, append, delete, add_column, read, summary, tables)}

for line in sys.stdin:
    action, *arguments = json.loads(line)
    print(json.dumps(ACTIONS[action](*arguments), default=str), flush=True)
