//! A few operations, then the page as `heap_page_items` would show it.

use super::*;
use crate::postgres::backend::Debts;
use crate::postgres::ids::Lsn;
use crate::postgres::xact::Transactions;

struct Bench {
    heap: Heap,
    transactions: Transactions,
}

fn viewer<'a>(transactions: &'a Transactions, debts: &'a mut Debts) -> Viewer<'a> {
    let (top, horizon) = (Xid::INVALID, transactions.horizon());
    Viewer { transactions, top, command: 0, horizon, safe_lsn: Lsn(0), debts, set_hints: false }
}

impl Bench {
    /// One page with this many committed rows.
    fn new(rows: i64) -> Self {
        let mut bench = Self { heap: Heap::new(1), transactions: Transactions::default() };
        bench.heap.extend();
        let xid = bench.transactions.assign(None);
        for n in 0..rows {
            bench.heap.add(0, &[Value::Int(n)], None, 28, xid, 0);
        }
        bench.transactions.end(&[xid], true);
        bench
    }

    /// Deletes a version, or replaces it by a HOT one, in a transaction of its own.
    fn change(&mut self, offset: u16, is_update: bool, commits: bool) {
        let xid = self.transactions.assign(None);
        let mut old = self.heap.item(Tid { block: 0, offset }).unwrap();
        (old.xmax, old.flags) = (xid, old.flags & !flags::XMAX_BITS);
        if is_update {
            let new = self.heap.add(0, &[Value::Int(0)], None, 28, xid, 0);
            self.heap.put(0, Item { flags: new.flags | flags::HEAP_ONLY, ..new });
            (old.next_offset, old.flags) = (new.offset, old.flags | flags::HOT_UPDATED);
        }
        self.heap.put(0, old);
        self.transactions.end(&[xid], commits);
    }

    fn prune(&mut self) -> String {
        let debts = &mut Debts::default();
        let mut viewer = viewer(&self.transactions, debts);
        self.heap.prune(0, &mut viewer, false);
        self.heap.check().unwrap();
        let show = |item: &Item| match item.pointer {
            Pointer::Redirect => format!("->{}", item.next_offset),
            other => format!("{other:?}").to_lowercase(),
        };
        self.heap.page_mut(0).items.iter().map(show).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn a_chain_keeps_its_root_and_a_deleted_row_a_stub() {
    let mut bench = Bench::new(2);
    bench.change(1, true, true);
    bench.change(3, true, true);
    bench.change(2, false, true);
    assert_eq!(bench.prune(), "->4 dead unused normal");
    bench.change(4, true, true);
    assert_eq!(bench.prune(), "->3 dead normal unused", "the unused pointer is taken first");
    bench.change(3, false, true);
    assert_eq!(bench.prune(), "dead dead unused unused");
}

#[test]
fn a_snapshot_keeps_the_versions_it_can_see() {
    let mut bench = Bench::new(1);
    bench.change(1, true, true);
    let snapshot = bench.transactions.snapshot();
    bench.change(2, true, true);
    assert_eq!(bench.prune(), "->2 normal normal");
    bench.transactions.release(snapshot);
    assert_eq!(bench.prune(), "->3 unused normal");
}

#[test]
fn a_rolled_back_update_leaves_the_old_version() {
    let mut bench = Bench::new(1);
    bench.change(1, true, false);
    assert_eq!(bench.prune(), "normal unused");
}

/// The counts are those of real tables: 121-byte rows at four fillfactors, and the smallest rows.
#[test]
fn a_load_fills_pages_as_postgresql_does() {
    let counts = [100, 95, 90, 70].map(|fillfactor| rows_per_page(121, fillfactor));
    assert_eq!(counts, [61, 58, 55, 43]);
    assert_eq!(rows_per_page(28, 100), 226);
    assert_eq!(rows_per_page(24, 100), 291);
}

#[test]
fn a_scan_for_one_value_does_all_that_a_scan_of_every_version_would() {
    let (mut bench, mut dice) = (Bench::new(40), pgsim_core::Seed(7).stream("scans", 0));
    let mut snapshots = std::collections::VecDeque::new();
    for _ in 0..3000 {
        snapshots.push_back(bench.transactions.snapshot());
        while snapshots.len() > 1 + dice.below(20) as usize {
            bench.transactions.release(snapshots.pop_front().unwrap());
        }
        let snapshot = snapshots[dice.below(snapshots.len() as u64) as usize];
        let scan = |heap: &mut Heap, test| {
            let (mut found, mut debts) = (Vec::new(), Debts::default());
            let viewer = &mut viewer(&bench.transactions, &mut debts);
            let versions = heap.scan_page(0, viewer, snapshot, test, &mut found);
            (found, versions, debts.owed, heap.with_page(0, |page| page.items.to_vec()))
        };
        let value = (dice.below(2) * dice.below(40)) as i64;
        let mut expected = scan(&mut bench.heap.clone(), None);
        expected.0.retain(|item| bench.heap.value(0, item, 0) == Value::Int(value));
        assert_eq!(scan(&mut bench.heap, Some(Equals { column: 0, value })), expected);

        let item = expected.3[dice.below(expected.3.len() as u64) as usize];
        if expected.1 > 150 || dice.chance(0.05) {
            bench.prune();
        } else if item.has(flags::XMIN_COMMITTED) && item.has(flags::XMAX_INVALID) {
            bench.change(item.offset, true, dice.chance(0.9));
        }
    }
}
