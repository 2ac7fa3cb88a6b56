from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

AMOUNT = Decimal("12345678901234567890.12")


def ingest(cli, path, type_):
    pq.write_table(pa.table({"amount": pa.array([AMOUNT], type_)}), path)
    return cli("ingest", str(path))


def test_a_decimal_is_exact_or_refused(cli, sql, tmp_path):
    refused = ingest(cli, tmp_path / "wide.parquet", pa.decimal256(39, 2))
    assert refused.code == 2
    assert "'amount' is a decimal of more than 38 digits" in refused.err
    assert ingest(cli, tmp_path / "fits.parquet", pa.decimal128(38, 2)).code == 0
    assert sql("SELECT amount FROM s_files.fits") == [(AMOUNT,)]
