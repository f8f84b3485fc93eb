"""Parquet."""

import pyarrow as pa

from aggbench.data.formats.layout import Layout
from aggbench.data.limits import check_limit, check_shape
from aggbench.data.table import Table, table_of_frame
from aggbench.errors import InputError


def read(content: bytes, layout: Layout) -> Table:
    import pyarrow.parquet as pq

    try:
        about = pq.read_metadata(pa.BufferReader(content))
        check_shape(about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        check_limit("bytes unpacked", sum(group.total_byte_size for group in groups))
        frame = pq.ParquetFile(pa.BufferReader(content)).read().to_pandas()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the Parquet file is damaged or cut short ({error})") from None
    # An index with a name is a column that was saved as one; an unnamed one numbers the rows.
    named = [name for name in frame.index.names if name is not None]
    return table_of_frame(frame.reset_index(named, allow_duplicates=True) if named else frame)
