//! Transactions that keep the [schema's](crate::schema) invariants, and queries that divide by zero
//! if one is broken.

use pgsim_workload::Release;

use crate::dice::Dice;
use crate::schema::Schema;

/// Statements that keep the invariants together. `:a` and `:b` are rows, and `:n` is small.
const CHANGES: &[&str] = &[
    "UPDATE account SET cents = cents - :n WHERE id = :a;
UPDATE account SET cents = cents + :n, tag = 't' || :n WHERE id = :b;",
    "UPDATE account SET cents = cents - :n WHERE id = :a;
INSERT INTO account VALUES (:b, :n) ON CONFLICT (id) DO UPDATE SET cents = account.cents + excluded.cents;",
    "SELECT cents AS had FROM account WHERE id = :a FOR UPDATE \\gset
UPDATE account SET cents = :had::bigint - 1 WHERE id = :a;
INSERT INTO entry (account, cents) VALUES (:b, 1);",
    "INSERT INTO entry (account, cents) SELECT :a, 2 FROM generate_series(1, 30);
UPDATE account SET cents = cents - 60 WHERE id = :b;",
    "WITH gone AS (DELETE FROM entry WHERE account = :a RETURNING cents)
SELECT coalesce(sum(cents), 0) AS back FROM gone \\gset
UPDATE account SET cents = cents + :back::bigint WHERE id = :b;",
    "WITH gone AS (DELETE FROM entry WHERE id IN (SELECT id FROM entry ORDER BY id LIMIT 40 FOR UPDATE SKIP LOCKED) RETURNING cents)
SELECT coalesce(sum(cents), 0) AS back FROM gone \\gset
UPDATE account SET cents = cents + :back::bigint WHERE id = :a;",
    "UPDATE account SET size = 300 * :n, note = repeat('x', 300 * :n) WHERE id = :a;",
    "UPDATE account SET size = 640 * :n, note = (SELECT string_agg(md5((g + :b)::text), '') FROM generate_series(1, 20 * :n) g) WHERE id = :a;",
    "UPDATE account SET tag = 't' || (id + :n) % 7 WHERE id BETWEEN :a AND :a + 12;",
    "UPDATE account SET cents = cents WHERE id = :a;",
    "WITH gone AS (DELETE FROM slot WHERE id = :a RETURNING n) INSERT INTO slot SELECT :b, n, 'moved' FROM gone ON CONFLICT DO NOTHING;",
    "INSERT INTO slot VALUES (:a, 0, 'new') ON CONFLICT (id) DO UPDATE SET n = slot.n + 1;",
    "INSERT INTO slot SELECT g, :n, repeat(md5(g::text), 2 * :n) FROM generate_series(:a, :a + 25) g ON CONFLICT DO NOTHING;",
    "UPDATE slot SET label = repeat(md5(n::text), 2 * :n) WHERE id = :b;",
    "DELETE FROM slot WHERE id = :b;",
    "DELETE FROM slot WHERE id BETWEEN :a AND :a + 30;",
    "INSERT INTO child (slot) SELECT id FROM slot WHERE id = :a FOR KEY SHARE;",
    "UPDATE item SET bucket = (bucket + :n) % 4, moves = moves + 1 WHERE id = :a;",
    "WITH gone AS (DELETE FROM item WHERE id = :b RETURNING *) INSERT INTO item SELECT id, :n % 4, moves FROM gone;",
    "SELECT 1 / (count(*) = 1)::int FROM account WHERE id = :a;",
    "SELECT * FROM account WHERE id = :b FOR SHARE;",
    "SELECT * FROM account WHERE id IN (:a, :b) FOR KEY SHARE;",
    "SELECT * FROM account WHERE id >= :a ORDER BY id DESC LIMIT 3 FOR NO KEY UPDATE;",
    "SELECT * FROM slot WHERE n < :n LIMIT 5 FOR UPDATE SKIP LOCKED;",
    "SELECT a.id FROM account a JOIN slot s USING (id) WHERE a.id = :a FOR UPDATE;",
    "SELECT pg_advisory_xact_lock(:n % 3);",
    "LOCK TABLE slot IN SHARE MODE;",
    "LOCK TABLE item IN ACCESS EXCLUSIVE MODE;",
    "LOCK TABLE account IN SHARE ROW EXCLUSIVE MODE;",
    "\\sleep 2 ms",
];

/// Each script's name, weight and text.
pub fn draw(dice: &mut Dice, schema: &Schema) -> Vec<(String, u64, String)> {
    let mut all = Vec::new();
    for number in 0..dice.between(1, 4) {
        all.push((format!("change{number}"), dice.between(4, 12), transaction(dice, schema)));
    }
    let (total, rows) = (1000 * schema.rows, schema.rows);
    // A check of two tables locks them before its snapshot, since `TRUNCATE` and a rewrite by
    // `ALTER TABLE` keep no old versions.
    let checks = [
        ("money", format!(
            "BEGIN;
LOCK account, entry IN ACCESS SHARE MODE;
SELECT 1 / (sum(cents) + (SELECT coalesce(sum(cents), 0) FROM entry) = {total} AND count(*) = {rows}
AND sum(size) = sum(length(note)))::int FROM account;
COMMIT;"
        )),
        ("keys", format!(
            "SELECT 1 / (count(*) = count(DISTINCT id))::int FROM slot;
BEGIN;
LOCK slot, child IN ACCESS SHARE MODE;
SELECT 1 / (count(*) = 0)::int FROM child LEFT JOIN slot ON slot.id = child.slot WHERE slot.id IS NULL;
COMMIT;
SELECT 1 / (count(*) = {rows} AND sum(id) = {})::int FROM item;",
            rows * (rows + 1) / 2
        )),
        ("scans", scans_agree(dice)),
    ];
    all.extend(checks.map(|(name, text)| (name.to_owned(), 1, text)));
    if dice.one_in(3) {
        all.push(("upkeep".into(), 1, upkeep(dice, schema).to_owned()));
    }
    all
}

fn transaction(dice: &mut Dice, schema: &Schema) -> String {
    let rows = schema.rows;
    let mut row = || {
        dice.pick(&[
            format!("random(1, {rows})"),
            format!("random_zipfian(1, {rows}, 1.3)"),
            "random(1, 3)".into(),
        ])
    };
    let mut text = format!("\\set a {}\n\\set b {}\n\\set n random(1, 9)\n", row(), row());
    let level = ["", "", "", " ISOLATION LEVEL REPEATABLE READ", " ISOLATION LEVEL SERIALIZABLE"];
    text += &format!("BEGIN{};\n", dice.pick(&level));
    for step in 0..dice.between(1, 4) {
        let change = dice.pick(CHANGES);
        text += &match dice.between(0, 7) {
            0 => format!("SAVEPOINT s{step};\n{change}\nROLLBACK TO s{step};\n"),
            1 => format!("SAVEPOINT s{step};\n{change}\nRELEASE s{step};\n"),
            2 => format!("SAVEPOINT s{step};\n{change}\n"),
            3 => format!(
                "SAVEPOINT s{step};\n{change}\nSAVEPOINT inner{step};\n{}\n\\if :n < 5\nROLLBACK TO s{step};\n\\endif\n",
                dice.pick(CHANGES)
            ),
            _ => format!("{change}\n"),
        };
    }
    text + dice.pick(&["COMMIT;", "COMMIT;", "\\if :n < 3\nROLLBACK;\n\\else\nCOMMIT;\n\\endif"])
}

/// Within one snapshot, every kind of scan finds the same rows, however long it waits between them.
fn scans_agree(dice: &mut Dice) -> String {
    let query = dice.pick(&[
        "sum(cents * length(tag)) + count(*), 0) AS {} FROM account WHERE tag >= 't3' AND id > 2",
        "sum(id) + count(*), 0) AS {} FROM account WHERE id > 1",
        "sum(cents) + count(*), 0) AS {} FROM account WHERE cents < 1000",
        "sum(size) + count(*), 0) AS {} FROM account WHERE size > 10",
        "sum(account) + count(*), 0) AS {} FROM entry WHERE account > 0",
        "sum(id) + count(*), 0) AS {} FROM slot WHERE id > 0",
        "sum(n) + count(*), 0) AS {} FROM slot WHERE n >= 1",
        "sum(id) + count(*), 0) AS {} FROM slot WHERE label < 'n'",
        "sum(moves) + count(*), 0) AS {} FROM item WHERE moves > 0",
    ]);
    let mut text = String::from("BEGIN ISOLATION LEVEL REPEATABLE READ;\n");
    for (name, off) in
        [("heap", ["index", "bitmap"]), ("plain", ["seq", "bitmap"]), ("bitmap", ["seq", "index"])]
    {
        text += &off.map(|scan| format!("SET enable_{scan}scan = off;\n")).concat();
        text += &format!("SELECT coalesce({} \\gset\nRESET ALL;\n", query.replace("{}", name));
        text += dice.maybe(4, "\\sleep 5 ms\n");
    }
    text + "SELECT 1 / (:heap::bigint = :plain::bigint AND :heap::bigint = :bitmap::bigint)::int;\nCOMMIT;"
}

/// A command that can be run any number of times.
fn upkeep(dice: &mut Dice, schema: &Schema) -> &'static str {
    let on_one_table = [
        "CLUSTER account USING account_pkey;",
        "REINDEX TABLE account;",
        "ALTER TABLE account SET (fillfactor = 50);",
    ];
    if !schema.is_split && dice.one_in(5) {
        return dice.pick(&on_one_table);
    }
    dice.pick(&[
        "VACUUM;",
        "VACUUM account;",
        "VACUUM entry;",
        "VACUUM slot;",
        "VACUUM FREEZE account;",
        "VACUUM ANALYZE slot;",
        "VACUUM FULL account;",
        "VACUUM FULL slot;",
        "VACUUM FULL item;",
        "ANALYZE;",
        "CHECKPOINT;",
        "REINDEX TABLE slot;",
        "TRUNCATE child;",
    ])
}

/// What an event sends. A transaction that it leaves open lasts until its connection closes.
pub fn event(dice: &mut Dice, schema: &Schema, number: u64) -> String {
    if dice.one_in(2) {
        return upkeep(dice, schema).into();
    }
    let concurrently =
        if schema.release >= Release::V12 { dice.maybe(2, "CONCURRENTLY") } else { "" };
    dice.pick(&[
        "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM account;".into(),
        "BEGIN; UPDATE account SET cents = cents + 7 WHERE id = 2;".into(),
        "BEGIN; SAVEPOINT s; DELETE FROM slot WHERE id < 20;".into(),
        "BEGIN; LOCK TABLE entry;".into(),
        "CREATE INDEX ON account (tag, size);".into(),
        format!("CREATE INDEX {concurrently} i{number} ON slot (n, id); DROP INDEX i{number};"),
        format!("ALTER TABLE account ADD c{number} int;"),
        format!("ALTER TABLE account ADD c{number} int; ALTER TABLE account DROP c{number};"),
        "ALTER TABLE account ADD CHECK (id > 0);".into(),
        "ALTER TABLE child ALTER id TYPE bigint;".into(),
        format!("CREATE TABLE copy{number} AS SELECT * FROM account; DROP TABLE copy{number};"),
    ])
}
