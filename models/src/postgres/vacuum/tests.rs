//! The closed form against the page-by-page path, over loads that have been changed here and there.

use std::fmt::Write;
use std::sync::Arc;

use pgsim_core::{Seed, Stream};

use super::*;
use crate::params::Parameters;
use crate::postgres::Database;
use crate::postgres::database::Contents;
use crate::postgres::datum::{Type, Value};
use crate::postgres::heap::{Item, Recipe, RowId, RowSource, flags};
use crate::postgres::testing::{parameters, with_backend};

const ROWS_PER_PAGE: u16 = 3;

struct Ordinals;

impl RowSource for Ordinals {
    fn value(&self, ordinal: u64, _column: usize) -> Value {
        Value::Int(ordinal as i64)
    }
}

fn options(freeze: bool) -> Vacuum {
    Vacuum { freeze, ..Vacuum::default() }
}

fn loaded(parameters: &Parameters, rows: u64) -> (Database, Table) {
    let mut db = Database::new(&parameters.settings, &parameters.features);
    let xid = db.transactions.assign(None);
    db.transactions.end(&[xid], true);
    let template = Item::tuple(xid, 0, RowId::FROM_RECIPE, 2000, 1);
    let packing = crate::postgres::heap::Packing::new(&[(0, 2000)], 90);
    let recipe = Recipe { source: Arc::new(Ordinals), rows, packing, template };
    let mut heap = Heap::new(1);
    heap.adopt(recipe);
    let id = db.create_relation("t".into(), true, Contents::Heap(heap));
    (db, Table { id, types: vec![Type::Int8], fillfactor: 100, ..Table::default() })
}

async fn delete_some(me: &Backend<'_>, table: &Table, random: &mut Stream) {
    me.begin_statement();
    me.take_snapshot(1).await;
    for _ in 0..random.below(4) {
        let pages = me.db().relation(table.id).blocks();
        let tid = Tid { block: random.below(pages.into()) as Block, offset: 1 };
        let item = me.db().relation(table.id).heap().item(tid);
        if item.is_some_and(|item| item.has(flags::XMAX_INVALID)) {
            me.delete_row(table, tid).await.unwrap();
        }
    }
    me.end_statement(Ok::<_, SqlError>(())).await.unwrap();
    me.end_message().await;
}

/// All that a later statement could tell about the table, and the WAL.
fn describe(db: &mut Database, table: &Table) -> String {
    let relation = &mut db.relations[table.id.index()];
    let mut text =
        format!("{:?} {:?} {:?}\n", db.wal.records, db.wal.inserted, relation.known_size);
    for block in 0..relation.blocks() {
        let (heap, slot) = (relation.heap(), relation.pages[block as usize]);
        let bits = (heap.is_all_visible(block), heap.all_frozen.contains(block as usize));
        let item = heap.item(Tid { block, offset: 2 });
        writeln!(text, "{bits:?} {:?} {}", item.map(|item| item.flags), slot.logged_after).unwrap();
    }
    let map = &mut relation.heap_mut().free_space;
    let offers: Vec<_> = (0..50).map(|n| map.search(100 * n, Some(n * 170))).collect();
    text + &format!("{offers:?}")
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    ClosedForm,
    PageByPage,
    /// Page by page with the clock on, after every page has been given its own items.
    RowByRow,
}

fn history(release: &str, seed: u64, way: Way) -> String {
    let parameters = parameters(release, &[]);
    let mut random = Seed(seed).stream("vacuum", 0);
    let (mut db, table) = loaded(&parameters, 1 + random.below(16_000));
    if way == Way::RowByRow {
        let heap = db.relation_mut(table.id).heap_mut();
        for block in 0..heap.pages() {
            heap.whole_page(block);
        }
    }
    let mut db = with_backend(&parameters, db, way == Way::RowByRow, async |me| {
        for _ in 0..3 {
            if random.chance(0.5) {
                me.db_mut().checkpoint_at_once();
            }
            delete_some(me, &table, &mut random).await;
            let vacuuming =
                Vacuuming::new(me, &table, &options(random.chance(0.3)), Caller::Command);
            Vacuuming { takes_runs: way == Way::ClosedForm, ..vacuuming }.run().await.unwrap();
        }
    });
    db.relation(table.id).heap().check().unwrap();
    describe(&mut db, &table)
}

#[test]
fn the_closed_form_leaves_what_the_page_by_page_path_does() {
    for (seed, release) in (0..24).zip(["9.5", "9.6", "14", "16", "17", "18"].iter().cycle()) {
        let closed = history(release, seed, Way::ClosedForm);
        for way in [Way::PageByPage, Way::RowByRow] {
            let other = history(release, seed, way);
            let difference = closed.lines().zip(other.lines()).find(|(a, b)| a != b);
            assert_eq!(difference, None, "seed {seed} on {release}");
        }
    }
}

#[test]
fn a_vacuum_makes_no_page_of_a_load_exist() {
    let parameters = parameters("18", &[]);
    let (db, table) = loaded(&parameters, 500_000 * u64::from(ROWS_PER_PAGE));
    let db = with_backend(&parameters, db, false, async |me| {
        vacuum(me, &table, &options(false)).await.unwrap();
    });
    let relation = db.relation(table.id);
    assert!((0..500_000).all(|block| relation.heap().changed_page(block).is_none()));
    let size = KnownSize { pages: 500_000, tuples: 1_500_000.0, all_visible: 500_000 };
    assert_eq!(relation.known_size, Some(size));
}
