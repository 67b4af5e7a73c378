"""Drives the server with pyarrow.flight, as a user of plain Flight would."""

import datetime as dt
import decimal
import json
import os

import pyarrow as pa
from pyarrow import flight

client = flight.connect(os.environ["ICEBLINK_FLIGHT"])
options = flight.FlightCallOptions(headers=[client.authenticate_basic_token("anyone", os.environ["ICEBLINK_TOKEN"])])


def query(sql):
    info = client.get_flight_info(flight.FlightDescriptor.for_command(sql), options)
    table = client.do_get(info.endpoints[0].ticket, options).read_all()
    table.validate(full=True)
    assert table.schema.equals(info.schema)
    return table


def fails(kind, text, call):
    try:
        call()
    except kind as error:
        assert text in str(error), error
    else:
        raise AssertionError(f"no error about {text}")


class NoOpAuth(flight.ClientAuthHandler):
    """Signs in with a bearer token as the ODBC driver does: it writes, and reads nothing."""

    def authenticate(self, outgoing, incoming):
        outgoing.write(b"")

    def get_token(self):
        return b""


client.authenticate(NoOpAuth(), options)
fails(flight.FlightUnauthenticatedError, "not valid", lambda: client.authenticate_basic_token("anyone", "wrong"))

totals = query("SELECT sum(quantity) AS n FROM shop.orders")
assert totals.to_pylist() == [{"n": 89995}]
assert json.loads(totals.schema.metadata[b"iceblink.query"])["reflections"] == ["by_hour"]
assert query("FROM shop.orders").num_rows == 30000
assert query("FROM shop.orders LIMIT 0").column_names == ["id", "ts", "region", "amount", "quantity"]
assert client.do_get(flight.Ticket("SELECT 7 AS n"), options).read_all().to_pylist() == [{"n": 7}]

uuid = "550e8400-e29b-41d4-a716-446655440000"
for sql, want in {
    "99999999999999999999999999999999999999::HUGEINT": 10**38 - 1,
    "18446744073709551615::UBIGINT": 2**64 - 1,
    "-1234567890123456789012345678.0123456789": decimal.Decimal("-1234567890123456789012345678.0123456789"),
    f"'{uuid}'::UUID": uuid,
    "'{\"a\": [1]}'::JSON": '{"a": [1]}',
    "INTERVAL '500 years 1 microsecond'": "500 years 00:00:00.000001",
    "TIMESTAMPTZ '2026-03-01 10:00:00.5+02'": dt.datetime(2026, 3, 1, 8, 0, 0, 500000, dt.timezone.utc),
    "DATE '0001-01-01'": dt.date(1, 1, 1),
    "'\\x00\\xFF'::BLOB": b"\x00\xff",
    "[{'e': 'b'::ENUM('a', 'b'), 'm': MAP {'k': [1, NULL]}}, NULL]": [{"e": "b", "m": [("k", [1, None])]}, None],
    "row(1, 'x')": {"element1": 1, "element2": "x"},
    "[1, 2]::INTEGER[2]": [1, 2],
    "union_value(n := 2)": 2,
    "NULL": None,
}.items():
    got = query(f"SELECT {sql}").column(0)[0].as_py()
    assert got == want, (sql, got)

# These are cut into several messages.
wide = query("SELECT range AS n, repeat('x', 3000) || range AS s, [{'n': range}] AS l FROM range(3000)").to_pylist()
assert [(r["n"], r["s"][3000:], r["l"]) for r in wide] == [(n, str(n), [{"n": n}]) for n in range(3000)]

listed = {b".".join(info.descriptor.path): info.schema.names for info in client.list_flights(options=options)}
assert listed[b"iceblink.shop.east"] == ["id", "amount"], listed
assert client.get_schema(flight.FlightDescriptor.for_path("shop", "east"), options).schema.field("amount").type == pa.decimal128(9, 2)
assert "CreatePreparedStatement" in [action.type for action in client.list_actions(options)]

fails(pa.ArrowInvalid, "nothing", lambda: query("SELECT nothing FROM shop.orders"))
fails(pa.ArrowInvalid, "漢漢", lambda: query("SELECT error(repeat('漢', 100000))"))
fails(pa.ArrowInvalid, "too late", lambda: query("SELECT CASE WHEN range = 300000 THEN error('too late') ELSE range END FROM range(400000)"))
print("passed")
