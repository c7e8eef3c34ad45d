//! A load that stays a recipe leaves what the same rows leave when they go in one by one.

use pgsim_core::{Seed, Stream};
use pgsim_models::postgres::Database;
use pgsim_models::postgres::btree::{BTree, Direction, KeyRange, Matches};
use pgsim_models::postgres::database::Contents;
use pgsim_models::postgres::datum::Value;
use pgsim_models::postgres::heap::Heap;
use pgsim_models::postgres::ids::Tid;

use crate::{files, run};

/// A type, and a value of `g` in which `#` stands for a small number.
const COLUMNS: &[(&str, &str)] = &[
    ("int", "g % #"),
    ("bigint", "g * # - 7"),
    ("smallint", "least(g, #)"),
    ("int", "nullif(g % #, 1)"),
    ("bool", "g % # = 0"),
    ("text", "md5(g::text)"),
    ("text", "repeat('x', g * 37 % #)"),
    ("text", "repeat('y', g / #)"),
    ("text", "'row-' || g || '-' || g / #"),
    ("text", "format('%s of %s', g, to_hex(g * #))"),
    ("text", "CASE WHEN g % # > 3 THEN 'waiting for it' ELSE 'done' END"),
    ("text", "(ARRAY['a', 'a longer one', NULL])[1 + g / # % 3]"),
    ("varchar(200)", "lpad(g::text, #, '0')"),
    ("char(5)", "chr(65 + g % 26)"),
    ("numeric", "g * #"),
    ("numeric(12, 2)", "g / #.0"),
    ("float8", "sqrt(g) * sin(g + #)"),
    ("uuid", "md5((g % #)::text)::uuid"),
    ("date", "date '2020-01-01' + g / #"),
    ("timestamp(0)", "timestamp '2020-01-01' + g * interval '# milliseconds'"),
    ("timestamptz", "timestamptz '2020-01-01' + g * interval '# seconds'"),
    ("timestamp", "timestamp '2020-01-01' + (g || ' minutes')::interval"),
];

const SOURCES: &[&str] = &[
    "generate_series(1, #) g",
    "generate_series(10, 3 * #, 3) g",
    "generate_series(#, 1, -1) g",
    "generate_series(1, 2 * #) g WHERE g % 7 < 4",
    "generate_series(1, #) g ORDER BY g % 10, g",
    "(SELECT n + 5 AS g FROM generate_series(1, #) n) AS s",
];

const AFTERWARDS: &[&str] = &[
    "",
    "VACUUM t;",
    "VACUUM FREEZE t;",
    "VACUUM FULL t;",
    "CLUSTER t USING on_c0;",
    "ALTER TABLE t ALTER id TYPE numeric;",
    "ALTER TABLE t ADD n bigserial;",
    "DELETE FROM t WHERE id % 3 = 0 OR id > 3000; VACUUM t; INSERT INTO t (id) VALUES (-1);",
    "UPDATE t SET id = -id WHERE id % 50 = 0; REINDEX TABLE t;",
];

fn choose<T: Copy>(random: &mut Stream, among: &[T]) -> T {
    among[random.below(among.len() as u64) as usize]
}

/// One set-up, in which `OFFSET 0` can follow the query to rule a formula out.
fn random_setup(random: &mut Stream) -> [String; 2] {
    let (mut definitions, mut values) = (String::new(), String::new());
    for at in 0..1 + random.below(4) {
        let (ty, value) = choose(random, COLUMNS);
        definitions += &format!(", c{at} {ty}");
        values += &format!(
            ", ({})::{ty} AS c{at}",
            value.replace('#', &(9 + random.below(150)).to_string())
        );
    }
    let source = choose(random, SOURCES).replace('#', &(4200 + random.below(2000)).to_string());
    let query = format!("SELECT g AS id {values} FROM {source}");
    let options = format!("WITH (fillfactor = {})", choose(random, &[100, 100, 90, 35]));
    let indexes = "ALTER TABLE t ADD PRIMARY KEY (id); CREATE INDEX on_c0 ON t (c0, id); \
                   CREATE INDEX ON t (c0);";
    let table = format!("CREATE TABLE t (id int {definitions}, counter serial) {options};");
    let (start, end) = match random.below(3) {
        0 => (format!("CREATE TABLE t {options} AS {query}"), indexes),
        1 => (format!("{table} INSERT INTO t {query}"), indexes),
        _ => (format!("{table} {indexes} INSERT INTO t {query}"), ""),
    };
    let afterwards = choose(random, AFTERWARDS);
    ["", "OFFSET 0"].map(|offset| format!("{start} {offset}; {end} {afterwards}"))
}

/// A page's bytes, its bits in the visibility map, and its rows.
fn page(heap: &Heap, block: u32) -> impl PartialEq + std::fmt::Debug {
    let (used, line_pointers) = heap.with_page(block, |page| (page.used(), page.line_pointers));
    let row = |offset| {
        let item = heap.item(Tid { block, offset }).unwrap();
        let columns = 0..if item.space() > 0 { heap.width() } else { 0 };
        (item.space(), columns.map(|column| heap.value(block, &item, column)).collect::<Vec<_>>())
    };
    let maps = (heap.is_all_visible(block), heap.all_frozen.contains(block as usize));
    (used, maps, (1..=line_pointers).map(row).collect::<Vec<_>>())
}

/// The pages that the free space map would offer to rows of several lengths.
fn offers(heap: &Heap) -> Vec<Option<u32>> {
    let mut map = heap.free_space.clone();
    map.vacuum(0);
    [32, 64, 128, 1000, 8000].repeat(20).into_iter().map(|bytes| map.search(bytes, None)).collect()
}

fn leaves(tree: &BTree) -> Vec<(u32, Vec<Tid>, Vec<Value>)> {
    let (mut leaves, mut matches) = (Vec::new(), Matches::with_keys());
    let mut next = tree.descend(&KeyRange::ALL, Direction::Forward).last().map(|it| (*it).into());
    while let Some(leaf) = next {
        next = tree.read_leaf(leaf, &KeyRange::ALL, Direction::Forward, &mut matches);
        let pgsim_models::postgres::btree::Cursor { block, .. } = leaf;
        leaves.push((block, matches.tids.to_vec(), matches.keys.clone()));
    }
    leaves
}

fn assert_same(lazy: &Database, eager: &Database) {
    for (ours, theirs) in lazy.relations.iter().zip(&eager.relations) {
        assert_eq!(ours.blocks(), theirs.blocks(), "{}", ours.name);
        assert_eq!(ours.activity.inserted, theirs.activity.inserted);
        match (&ours.contents, &theirs.contents) {
            (Contents::Heap(ours), Contents::Heap(theirs)) => {
                assert!(ours.recipe().is_some() && theirs.recipe().is_none());
                (0..ours.pages())
                    .for_each(|block| assert_eq!(page(ours, block), page(theirs, block)));
                assert_eq!(offers(ours), offers(theirs));
            }
            (Contents::BTree(ours), Contents::BTree(theirs)) => {
                assert!(leaves(ours) == leaves(theirs))
            }
            (Contents::Sequence(ours), Contents::Sequence(theirs)) => {
                assert_eq!(ours.next(), theirs.next())
            }
            _ => panic!("{} is of two kinds", ours.name),
        }
    }
}

#[test]
fn a_recipe_has_the_pages_maps_rows_and_index_entries_of_the_row_by_row_path() {
    for seed in 0..120 {
        let mut random = Seed(seed).stream("a set-up", 0);
        let (setups, release) =
            (random_setup(&mut random), choose(&mut random, &["9.6", "14", "18"]));
        println!("seed {seed}, release {release}: {}", setups[0]);
        let [lazy, eager] =
            setups.map(|setup| run(&format!("--postgres {release}"), &files(&setup)).1);
        assert_same(&lazy, &eager);
    }
}

#[test]
fn a_run_counts_the_same_on_a_recipe_as_on_stored_rows() {
    let script = "\\set id random(1, 5000)
                  UPDATE t SET c0 = c0 WHERE id = :id;
                  DELETE FROM t WHERE id = :id / 2 AND :id % 4 = 0;
                  INSERT INTO t (id) VALUES (:id * 2) ON CONFLICT DO NOTHING;";
    for seed in 0..12 {
        let setups = random_setup(&mut Seed(seed).stream("a set-up and a run", 0));
        println!("seed {seed}: {}", setups[0]);
        let [lazy, eager] = setups.map(|setup| {
            let (outcome, _) =
                run("-t 1500", &files(&(setup + "VACUUM ANALYZE;")).with("script.sql", script));
            let table = &outcome.relations["t"];
            (outcome.wal.clone(), table.pages, table.n_tup_hot_upd, table.n_tup_ins)
        });
        assert_eq!(lazy, eager);
    }
}
