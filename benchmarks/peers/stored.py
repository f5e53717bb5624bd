"""An output's Delta tables, read with the `deltalake` library."""

import pandas as pd
import pyarrow.parquet as pq
from deltalake import DeltaTable


def read(output, name, columns=None, filters=None) -> pd.DataFrame:
    files = DeltaTable(f"{output}/tables/{name}").file_uris()
    return pq.read_table(files, columns=columns, filters=filters, partitioning=None).to_pandas()
