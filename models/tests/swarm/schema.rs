//! Tables whose meaning is fixed, so that scripts can check it, and whose layout is drawn.
//!
//! - `account` and `entry` together always hold `:total` cents, and an account's `note` is `size` long.
//! - `slot` has rows that come and go, each with a different `id`.
//! - Every `child` has its `slot`.
//! - `item` always has `:rows` rows, which move between buckets.

use pgsim_workload::Release;

use crate::dice::Dice;

pub struct Schema {
    pub sql: String,
    pub release: Release,
    pub rows: u64,
    /// Whether `account` is partitioned.
    pub is_split: bool,
}

impl Schema {
    pub fn draw(dice: &mut Dice, release: Release) -> Self {
        // From 4,096 rows on, a load stays a recipe.
        let rows = if dice.one_in(16) { 4_200 } else { dice.pick(&[3, 10, 40, 40, 150, 400]) };
        let can_split = release >= Release::V12;
        let is_split = can_split && dice.one_in(4);
        let mut sql = String::new();

        let halves = [
            format!("FROM (MINVALUE) TO ({})", rows / 2),
            format!("FROM ({}) TO (MAXVALUE)", rows / 2),
        ];
        let hashes = [0, 1].map(|rest| format!("WITH (MODULUS 2, REMAINDER {rest})"));
        let split = is_split.then(|| dice.pick(&[("RANGE (id)", halves), ("HASH (id)", hashes)]));
        let columns = "id int PRIMARY KEY, cents bigint NOT NULL, tag text, size int, note text";
        sql += &table(dice, "account", columns, split);
        if dice.one_in(3) {
            let storage = dice.pick(&["EXTERNAL", "MAIN"]);
            sql += &format!("ALTER TABLE account ALTER note SET STORAGE {storage};\n");
        }
        let deferred = dice.maybe(4, " DEFERRABLE INITIALLY DEFERRED");
        let key =
            if dice.one_in(4) { String::new() } else { format!(" REFERENCES account{deferred}") };
        sql += &table(
            dice,
            "entry",
            &format!("id bigserial PRIMARY KEY, account int{key}, cents bigint"),
            None,
        );
        sql += &table(dice, "slot", "id int PRIMARY KEY, n int, label text", None);
        let columns = "id serial, slot int NOT NULL REFERENCES slot ON DELETE CASCADE";
        sql += &table(dice, "child", columns, None);
        let lists = ["IN (0, 1)", "IN (2, 3)"].map(String::from);
        let split = (can_split && dice.one_in(2)).then_some(("LIST (bucket)", lists));
        sql += &table(dice, "item", "id int, bucket int, moves int", split);

        let size = if rows > 400 { 10 } else { dice.pick(&[0, 10, 10, 300]) };
        let slots = rows.min(400);
        let loads = format!(
            "INSERT INTO account SELECT n, 1000, 't' || n % 7, {size}, repeat('x', {size}) FROM generate_series(1, {rows}) n;
INSERT INTO slot SELECT n, 0, 'new' FROM generate_series(1, {slots}, 2) n;
INSERT INTO item SELECT n, n % 4, 0 FROM generate_series(1, {rows}) n;\n"
        );
        let indexes = [
            "account (tag)",
            "account (tag DESC, cents) WHERE id > 2",
            "account (cents)",
            "account (size, id)",
            "account (lower(tag))",
            "entry (account)",
            "slot (n)",
            "slot (label)",
            "child (slot)",
            "item (id)",
            "item (moves, bucket)",
        ];
        let indexes = indexes.iter().filter(|_| dice.one_in(if rows > 400 { 6 } else { 2 }));
        let indexes: String = indexes.map(|index| format!("CREATE INDEX ON {index};\n")).collect();
        sql += &if rows <= 400 && dice.one_in(3) { indexes + &loads } else { loads + &indexes };
        sql += dice.pick(&[
            "",
            "ANALYZE;\n",
            "VACUUM ANALYZE;\n",
            "VACUUM ANALYZE;\n",
            "VACUUM FREEZE;\n",
        ]);
        Self { sql, release, rows, is_split }
    }
}

fn table(dice: &mut Dice, name: &str, columns: &str, split: Option<(&str, [String; 2])>) -> String {
    let mut options = || {
        let (fillfactor, threshold) = (dice.pick(&[10, 70, 100, 100]), dice.pick(&[0, 5, 50]));
        format!(
            "WITH (fillfactor = {fillfactor}, autovacuum_vacuum_threshold = {threshold}, autovacuum_vacuum_scale_factor = 0)"
        )
    };
    let Some((key, bounds)) = split else {
        return format!("CREATE TABLE {name} ({columns}) {};\n", options());
    };
    let mut sql = format!("CREATE TABLE {name} ({columns}) PARTITION BY {key};\n");
    for (number, bound) in bounds.iter().enumerate() {
        sql += &format!(
            "CREATE TABLE {name}_{number} PARTITION OF {name} FOR VALUES {bound} {};\n",
            options()
        );
    }
    sql
}
