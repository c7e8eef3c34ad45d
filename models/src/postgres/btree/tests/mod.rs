//! What the tests share: each release's rules, a stand-in for the heap, and a caller of the tree.

mod behaviour;
mod properties;
mod real;

use std::collections::BTreeSet;

use pgsim_core::{Seed, Stream};

use super::*;
use crate::postgres::datum::{Type, Value};
use crate::postgres::ids::{Tid, Xid};
use crate::postgres::wal::record::{Kind, Record};

/// The rules of a major release with its default settings, where 9 stands for 9.6.
fn rules(release: u32) -> Rules {
    Rules {
        standby_info: release >= 10,
        fast_path: release >= 11,
        plain_root_splits: release >= 11,
        cleanup_info: release >= 11,
        heap_tid_key: release >= 12,
        split_strategies: release >= 12,
        high_key_check: release >= 12,
        conflict_horizon_on_primary: release >= 12,
        deduplication: release >= 13,
        split_interval_by_space: release >= 13,
        lean_deletion_records: release >= 13,
        simple_deletion_extras: release >= 14,
        bottom_up_deletion: release >= 14,
        full_xid_page_deletion: release >= 14,
        catalog_flag: release >= 16,
        backward_pivot_search: release >= 17,
    }
}

fn load(rows: u64) -> Recipe {
    Recipe {
        rows,
        first_key: 1,
        step: 1,
        is_timestamp: false,
        packing: crate::postgres::heap::Packing::new(&[(0, 121)], 100),
    }
}

fn primary_key() -> Shape {
    Shape { unique: true, ..Shape::on(vec![Type::Int4]) }
}

/// A moment at which no transaction is running.
fn quiet(xid: u32) -> Horizon {
    Horizon { next: Xid(xid), oldest: Xid(xid) }
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Heap {
    dead: BTreeSet<Tid>,
    visits: u64,
}

impl HeapProbe for Heap {
    fn visit(&mut self, _: Block) {
        self.visits += 1;
    }

    fn is_dead(&mut self, tid: Tid) -> bool {
        self.dead.contains(&tid)
    }
}

/// Uses a tree as a backend would.
struct Client {
    tree: BTree,
    heap: Heap,
    log: Vec<Record>,
    random: Stream,
}

impl Client {
    fn new(tree: BTree) -> Self {
        Self { tree, heap: Heap::default(), log: Vec::new(), random: Seed(0).stream("tree", 0) }
    }

    fn insertion_leaf(&self, key: &[Value], tid: Tid) -> Block {
        self.tree.descend_to_insert(key, tid).last().copied().unwrap_or(METAPAGE)
    }

    fn insert_at(&mut self, leaf: Block, key: &[Value], tid: Tid, unchanged: bool) {
        let Self { tree, heap, log, random } = self;
        tree.insert(leaf, key, tid, unchanged, heap, &mut || random.bits(), log).unwrap();
    }

    fn insert(&mut self, key: &[Value], tid: Tid, unchanged: bool) {
        let leaf = self.insertion_leaf(key, tid);
        if self.tree.shape.checks_uniqueness(key) && leaf != METAPAGE {
            let equal = KeyRange::equal(&key[..self.tree.shape.key_columns]);
            self.scan_from(Some(leaf.into()), &equal, Direction::Forward);
        }
        self.insert_at(leaf, key, tid, unchanged);
    }

    fn start(&self, range: &KeyRange<'_>, direction: Direction) -> Option<Cursor> {
        self.tree.descend(range, direction).last().map(|leaf| Cursor::from(*leaf))
    }

    /// The live rows in range. The entries of dead ones are killed on the way.
    fn scan(&mut self, range: &KeyRange<'_>, direction: Direction) -> Vec<(Vec<Value>, Tid)> {
        self.scan_from(self.start(range, direction), range, direction)
    }

    fn scan_from(
        &mut self,
        mut cursor: Option<Cursor>,
        range: &KeyRange<'_>,
        direction: Direction,
    ) -> Vec<(Vec<Value>, Tid)> {
        let mut rows = Vec::new();
        while let Some(at) = cursor {
            cursor = self.read(at, range, direction, &mut rows);
        }
        rows
    }

    fn read(
        &mut self,
        at: Cursor,
        range: &KeyRange<'_>,
        direction: Direction,
        rows: &mut Vec<(Vec<Value>, Tid)>,
    ) -> Option<Cursor> {
        let mut matches = Matches::with_keys();
        let next = self.tree.read_leaf(at, range, direction, &mut matches);
        let mut dead = Vec::new();
        for (position, &tid) in matches.tids.iter().enumerate() {
            if self.heap.is_dead(tid) {
                dead.push(tid);
            } else {
                rows.push((matches.key(position).to_vec(), tid));
            }
        }
        self.tree.kill(at.block, &dead);
        next
    }

    fn vacuum(&mut self, horizon: Horizon) {
        let dead: Vec<Tid> = std::mem::take(&mut self.heap.dead).into_iter().collect();
        self.tree.vacuum(&DeadTids::new(&dead), horizon, &mut self.log);
    }

    fn logged(&self, kind: Kind) -> usize {
        self.log.iter().filter(|record| record.kind == kind).count()
    }
}

fn build(shape: Shape, rules: Rules, rows: impl Iterator<Item = (Vec<Value>, Tid)>) -> BTree {
    try_build(shape, rules, rows).unwrap()
}

fn try_build(
    shape: Shape,
    rules: Rules,
    rows: impl IntoIterator<Item = (Vec<Value>, Tid)>,
) -> Result<BTree, BuildError> {
    let mut entries = Entries::new(shape);
    rows.into_iter().for_each(|(key, tid)| entries.add(&key, tid));
    entries.build(rules, |_| false)
}

fn rows_of(recipe: Recipe) -> impl Iterator<Item = (Vec<Value>, Tid)> {
    (0..recipe.rows).map(move |row| (vec![Value::Int(recipe.key(row))], recipe.tid(row)))
}
