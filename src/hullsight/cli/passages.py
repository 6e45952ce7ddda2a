"""hullsight passages"""

import logging
import sys
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from hullsight.cli.options import FLAT, Flag
from hullsight.core.errors import InputError
from hullsight.core.files import refuse_existing
from hullsight.core.spreadsheet import csv_lines, write_csv
from hullsight.watch.store.query import EventQuery, Grouping

if TYPE_CHECKING:
    from hullsight.watch.listing import Listing

log = logging.getLogger(__name__)

_ROWS_SHOWN = 200
_NOTHING = "Nothing in the store matches."


def passages(
    site: Path = Path("site.toml"),
    /,
    *,
    query: Annotated[EventQuery, FLAT, Parameter(negative=())] = EventQuery(),
    by: Annotated[
        tuple[Literal["month", Grouping], ...], Parameter(negative=(), consume_multiple=True)
    ] = (),
    events: Flag = False,
    outages: Flag = False,
    accuracy: Flag = False,
    last: int | None = None,
    json: Flag = False,
    csv: Flag = False,
    out: Path | None = None,
    photos: Path | None = None,
    overwrite: Flag = False,
) -> None:
    """List or count the passages that `hullsight watch` has logged.

    Example: `hullsight passages site.toml --since 2026-05-01 --by day direction`

    Parameters
    ----------
    site
        The site file, or its store.
    by
        Count by these instead of listing.
    events
        List the events that are not passages.
    outages
        List the times when cameras were blind.
    accuracy
        List each camera's missed and false rates, from the checks made in the console.
    last
        Only the newest so many.
    json
        Print a line of JSON for each row.
    csv
        Print CSV.
    out
        Write CSV to this file.
    photos
        Write each row's photo into this folder.
    overwrite
        Replace the file that --out names.
    """
    from hullsight.watch import listing as log_tables

    if bool(by) + events + outages + accuracy > 1:
        raise InputError("--by, --events, --outages and --accuracy are different tables. Give one.")
    if len(periods := [each for each in ("hour", "day", "month") if each in by]) > 1:
        raise InputError(f"Count by {periods[0]} or by {periods[1]}, not both.")
    if last is not None and not 0 < last < 10**12:
        raise InputError(f"--last is {last}. Give a count from 1.")
    if json and (csv or out):
        raise InputError("--json prints JSON, and --csv and --out write CSV. Give one.")
    if accuracy and (last or photos):
        raise InputError("--accuracy lists no passages. Leave out --last and --photos.")
    if photos and (by or outages):
        raise InputError("Counts and outages have no photos. Leave out --photos.")
    if out and out.suffix.lower() != ".csv":
        raise InputError(f"{out} would hold CSV. Give a name that ends in .csv.")
    if out:
        refuse_existing(out, overwrite=overwrite)
    is_cut = not (json or csv or out or photos or last or by or accuracy)
    store, cameras, _ = log_tables.open_log(site)
    with closing(store):
        log_tables.check_names(store, query, of_passages=not events)
        last = _ROWS_SHOWN if is_cut else last
        if by:
            listing = log_tables.list_counts(store, query, last, list(dict.fromkeys(by)), cameras)
        elif accuracy:
            listing = log_tables.list_accuracy(store, query, cameras, not (json or csv or out))
        elif outages:
            listing = log_tables.list_outages(store, query, last)
        elif events:
            listing = log_tables.list_other_events(store, query, last)
        else:
            listing = log_tables.list_passages(store, query, last)
        if photos:
            listing = replace(listing, rows=log_tables.save_photos(store, listing.rows, photos))
        if json:
            sys.stdout.writelines(f"{dumps(row)}\n" for row in listing.rows)
        elif out:
            rows = iter(listing.table_rows)
            first = list(islice(rows, 1))
            write_csv(out, listing.columns, chain(first, rows))
            log.info("Wrote %s.%s", out, "" if first else f" {_NOTHING}")
        elif csv:
            for line in csv_lines(listing.columns, listing.table_rows):
                print(line.removesuffix("\r\n"))
        elif print_table(listing) == _ROWS_SHOWN and is_cut:
            log.info("These are the newest %d. For more, give --last or --csv.", _ROWS_SHOWN)


def print_table(listing: "Listing") -> int:
    """Print it without the columns that are empty, and return the number of rows."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(listing.table_rows)
    table = Table(box=None, pad_edge=False)
    columns = []
    for column in listing.brief_columns or listing.columns:
        if values := [row[column] for row in rows if row[column] is not None]:
            columns.append(column)
            table.add_column(column, justify="left" if isinstance(values[0], str) else "right")
    for row in rows:
        table.add_row(*(Text("" if row[key] is None else str(row[key])) for key in columns))
    if rows:
        Console(width=1000).print(table)  # Wide enough never to cut a cell.
    else:
        log.info(_NOTHING)
    return len(rows)
