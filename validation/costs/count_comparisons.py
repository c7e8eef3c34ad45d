"""Count the comparisons that a real server's quicksort makes, and print CSV.

The keys are sorted by an operator class whose function draws from a sequence.
"""

from __future__ import annotations

import argparse
from pathlib import Path

from cluster import new_cluster
from session import SETTINGS, Session, connected

COUNTING_ORDER = """
CREATE SEQUENCE comparisons;
CREATE FUNCTION counted(a int8, b int8) RETURNS int LANGUAGE sql
    AS $$SELECT btint8cmp(a, b) FROM nextval('comparisons')$$;
CREATE OPERATOR <<< (LEFTARG = int8, RIGHTARG = int8, PROCEDURE = int8lt);
CREATE OPERATOR === (LEFTARG = int8, RIGHTARG = int8, PROCEDURE = int8eq);
CREATE OPERATOR CLASS counted FOR TYPE int8 USING btree
    AS OPERATOR 1 <<<, OPERATOR 3 ===, FUNCTION 1 counted(int8, int8)"""
# The key of row n is n * factor % modulus / divisor.
KEYS = [(1, 99991, 1), (99990, 99991, 1), (7, 100, 1), (7919, 10007, 1), (7919, 10007, 2000)]
ROWS = [6, 7, 8, 40, 41, 1000, 10_000]


def comparisons(session: Session, key: str, rows: str) -> int:
    """Of sorting `rows` by `key`, in a session that has run `COUNTING_ORDER`."""
    session.sql("SELECT setval('comparisons', 1)")
    session.sql(f"SELECT ({key})::int8 FROM {rows} ORDER BY 1 USING <<< OFFSET 999999999")
    return int(session.sql("SELECT currval('comparisons') - 1"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bindir", type=Path, required=True)
    with (
        new_cluster(parser.parse_args().bindir.resolve()) as cluster,
        cluster.serving(SETTINGS),
        connected(cluster) as session,
    ):
        session.sql(COUNTING_ORDER)
        print("rows,factor,modulus,divisor,comparisons")
        for factor, modulus, divisor in KEYS:
            for rows in ROWS:
                key = f"n * {factor} % {modulus} / {divisor}"
                count = comparisons(session, key, f"generate_series(1, {rows}) n")
                print(rows, factor, modulus, divisor, count, sep=",")


if __name__ == "__main__":
    main()
