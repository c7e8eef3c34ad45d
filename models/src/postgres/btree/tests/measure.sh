#!/usr/bin/env bash
# Prints one release's lines of measured.txt, from a throwaway server. Run it as a user other than
# root:  measure.sh BINDIR
# real.rs plays the same steps on the same keys.
set -euo pipefail

bin=$1
dir=$(mktemp -d)
trap '"$bin/pg_ctl" -D "$dir/data" -m immediate stop >/dev/null; rm -rf "$dir"' EXIT
"$bin/initdb" -D "$dir/data" -A trust --locale=C -E UTF8 >/dev/null
cat >>"$dir/data/postgresql.conf" <<EOF
listen_addresses = ''
unix_socket_directories = '$dir'
fsync = off
autovacuum = off
full_page_writes = off
checkpoint_timeout = 1h
max_wal_size = 10GB
EOF
"$bin/pg_ctl" -D "$dir/data" -w -l "$dir/log" start >/dev/null

sql() { "$bin/psql" -h "$dir" -d postgres -XAtq -v ON_ERROR_STOP=1 -c "$1"; }

release=$(sql "SHOW server_version_num")
if ((release < 100000)); then
    release=$((release / 10000)).$((release / 100 % 100))
    position=pg_current_xlog_insert_location wal=pg_xlog dump=pg_xlogdump
else
    release=$((release / 10000))
    position=pg_current_wal_insert_lsn wal=pg_wal dump=pg_waldump
fi

# Runs a statement, then prints the index's pages and its WAL as TYPE=RECORDS/BYTES.
step() {
    local from to records=""
    from=$(sql "SELECT $position()")
    sql "$2"
    to=$(sql "SELECT $position()")
    sql "CREATE TABLE flush (); DROP TABLE flush" # Its commit writes the WAL out.
    if [[ $1 != build && $from != "$to" ]]; then
        records=$("$bin/$dump" -p "$dir/data/$wal" -s "$from" -e "$to" -r Btree |
            sed -E 's|.*tot\): *[0-9]+/ *([0-9]+),.*desc: ([A-Z_]+).*|\2 \1|' |
            awk '{ n[$1]++; b[$1] += $2 } END { for (k in n) print " " k "=" n[k] "/" b[k] }' |
            LC_ALL=C sort | tr -d '\n')
    fi
    echo "$release $name $1 $(sql "SELECT pg_relation_size('i') / 8192")$records"
}

# Rows $1 to $2, counted in heap pages of 185 rows.
rows() { echo "INSERT INTO t SELECT g, 0 FROM generate_series($1 * 185, $2 * 185 - 1) g"; }

measure() {
    name=$1
    # The partial index stays empty. It is there so that no update is HOT.
    sql "CREATE TABLE t (g bigint, v bigint); CREATE INDEX cold ON t (v) WHERE v < 0; $(rows 0 60)"
    step build "CREATE $2 INDEX i ON t $3"
    step insert "$(rows 60 160)"
    step delete "DELETE FROM t WHERE g < 60 * 185" >/dev/null
    for round in 1 2 3; do
        step "update$round" "UPDATE t SET v = v + 1"
    done
    sql "DROP INDEX cold"
    step vacuum "VACUUM t"
    step recycle "VACUUM t"
    # From here on rows fill holes in the heap, so only keys whose TIDs do not matter can go on.
    if [[ $name == ascending || $name == descending ]]; then
        step refill "$(rows 160 220)"
    fi
    sql "DROP TABLE t"
}

h='((g * g * 7919 + g * 104729) % 1000000007)'
measure ascending UNIQUE '((g::int))'
measure descending '' '(g DESC) WITH (fillfactor = 70)'
measure random '' "($h)"
measure five '' "(($h % 5))"
measure thousand '' "((nullif($h % 1000, 0)))"
measure composite UNIQUE '(((g % 20)::int), (g / 20))'
measure text '' "((repeat('x', ($h % 40)::int) || $h::text))"
measure wide '' "((lpad((g / 700)::text, 200, '0')), (g % 7))"
if [[ $release != 9.* && $release != 10 ]]; then
    measure covering UNIQUE "($h) INCLUDE (g)"
fi
