//! Scans of a table, or of its partitions.

use smallvec::SmallVec;

use super::bitmap::{self, Witness};
use super::ranges::Ranges;
use super::{Run, Values};
use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::access::{Fetcher, IndexScan, SeqScan};
use crate::postgres::btree::Direction;
use crate::postgres::catalog::Index;
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::expr::Expr;
use crate::postgres::heap::{Equals, Heap};
use crate::postgres::ids::Tid;
use crate::postgres::query::partition::{self, Restriction};
use crate::postgres::query::plan::{Access, Leaf, Probe, TableScan};
use crate::postgres::query::tree::as_tid;

pub struct TableCursor<'a> {
    scan: &'a TableScan,
    /// The partitions that have yet to be started, last first.
    waiting: SmallVec<[&'a Leaf; 1]>,
    current: Option<LeafCursor<'a>>,
    /// While merging: the other partitions that have rows left.
    heads: Vec<Head<'a>>,
}

struct Head<'a> {
    cursor: LeafCursor<'a>,
    key: Values,
    row: Vec<Value>,
}

struct LeafCursor<'a> {
    leaf: &'a Leaf,
    place: Place<'a>,
}

#[expect(clippy::large_enum_variant, reason = "the large one is the common one")]
enum Place<'a> {
    Sequential(SeqScan<'a>),
    Index(Entries),
    Bitmap(std::vec::IntoIter<Tid>, Fetcher, Vec<Witness>),
    Tids(std::vec::IntoIter<Tid>),
}

/// The entries that a probe finds.
#[derive(Default)]
struct Entries {
    scan: IndexScan,
    ranges: Ranges,
    is_in_range: bool,
    /// The table's markings when the scan began. The real one pins its leaf, which keeps vacuum from
    /// removing an entry that it has copied; this one stops trusting the visibility map instead.
    markings: u64,
}

impl<'a> TableCursor<'a> {
    #[inline]
    pub async fn open(run: &mut Run<'a, '_>, scan: &'a TableScan) -> Result<Self, SqlError> {
        let mut waiting: SmallVec<_> = scan.leaves.iter().rev().collect();
        if !scan.pruning.is_empty() {
            let mut restrictions = Vec::new();
            for (key, op, operand) in &scan.pruning {
                restrictions.push(Restriction {
                    key,
                    op: *op,
                    values: run.operand(operand).await?,
                });
            }
            let mut kept = Vec::new();
            partition::leaves(&run.me.db().catalog, &scan.placed.table, &restrictions, &mut |id| {
                kept.push(id)
            });
            waiting.retain(|leaf: &mut &Leaf| kept.contains(&leaf.table.id));
        }
        Ok(Self { scan, waiting, current: None, heads: Vec::new() })
    }

    /// Finds the next row if it is on the page or the leaf that was read last, and testing it can
    /// mean no waiting. Most of a long scan's are, and this spares them the futures of
    /// [`next`](Self::next). If the answer is false, that must be asked, and goes on after any rows
    /// that the filter has turned down here.
    #[inline]
    pub fn next_at_hand(&mut self, run: &mut Run<'a, '_>) -> Result<bool, SqlError> {
        match &mut self.current {
            Some(cursor) if self.scan.merge.is_empty() => cursor.next_at_hand(run, self.scan),
            _ => Ok(false),
        }
    }

    #[inline]
    pub async fn next(&mut self, run: &mut Run<'a, '_>) -> Result<bool, SqlError> {
        loop {
            if let Some(cursor) = &mut self.current {
                if !cursor.next(run, self.scan).await? {
                    cursor.close(run.me).await;
                    self.current = None;
                } else if self.scan.merge.is_empty() {
                    return Ok(true);
                } else {
                    let key =
                        Box::pin(run.values(self.scan.merge.iter().map(|(key, _)| key))).await?;
                    let row = run.frame[self.scan.placed.slots()].to_vec();
                    self.heads.extend(self.current.take().map(|cursor| Head { cursor, key, row }));
                }
            }
            let Some(leaf) = self.waiting.pop() else { return Ok(self.take_first_head(run)) };
            self.current
                .insert(LeafCursor { leaf, place: Place::Index(Entries::default()) })
                .start(run, self.scan)
                .await?;
        }
    }

    fn take_first_head(&mut self, run: &mut Run<'a, '_>) -> bool {
        let compare = |a: &Head<'_>, b: &Head<'_>| {
            let columns = self.scan.merge.iter().zip(a.key.iter().zip(&b.key));
            columns.fold(std::cmp::Ordering::Equal, |so_far, ((_, order), (a, b))| {
                so_far.then(order.compare(a, b))
            })
        };
        let first = (0..self.heads.len()).min_by(|a, b| compare(&self.heads[*a], &self.heads[*b]));
        let Some(head) = first.map(|first| self.heads.remove(first)) else { return false };
        run.frame[self.scan.placed.slots()].clone_from_slice(&head.row);
        self.current = Some(head.cursor);
        true
    }

    #[inline]
    pub async fn close(&mut self, me: &Backend<'_>) {
        for cursor in
            self.current.iter_mut().chain(self.heads.iter_mut().map(|head| &mut head.cursor))
        {
            cursor.close(me).await;
        }
    }
}

impl<'a> LeafCursor<'a> {
    #[inline]
    async fn start(&mut self, run: &mut Run<'a, '_>, scan: &TableScan) -> Result<(), SqlError> {
        let table = &self.leaf.table;
        self.place = match (&self.leaf.access, &mut self.place) {
            (Access::Index { probe, .. }, Place::Index(entries)) => {
                entries.markings = run.me.db().relation(table.id).heap().markings;
                return entries.ranges.set(run, probe, &table.indexes[probe.index].shape).await;
            }
            (Access::Sequential(test), _) => {
                let mut equals = None;
                if let Some((column, term)) = test {
                    let value = run.value(term).await?;
                    let whole = value.as_int().or(value.as_float().map(|float| float as i64));
                    let Some(whole) = whole.filter(|whole| Value::Int(*whole) == value) else {
                        return Ok(());
                    };
                    equals = Some(Equals { column: *column, value: whole });
                }
                let has_filter = !self.leaf.filter.is_empty();
                Place::Sequential(SeqScan::new(run.me, table, equals, has_filter))
            }
            (Access::Bitmap(members), _) => {
                let (tids, witnesses) = Box::pin(self.bitmap(run, scan, members)).await?;
                Place::Bitmap(tids.into_iter(), Fetcher::default(), witnesses)
            }
            (Access::Tids(operand), _) => {
                let mut tids: Vec<Tid> =
                    run.operand(operand).await?.iter().filter_map(as_tid).collect();
                tids.sort_unstable();
                tids.dedup();
                Place::Tids(tids.into_iter())
            }
            (Access::Index { .. }, _) => unreachable!("a cursor begins as an index scan"),
        };
        Ok(())
    }

    async fn bitmap(
        &self,
        run: &mut Run<'a, '_>,
        scan: &TableScan,
        members: &[Vec<Probe>],
    ) -> Result<(Vec<Tid>, Vec<Witness>), SqlError> {
        let (mut common, mut witnesses) = (None::<Vec<Tid>>, Vec::new());
        for (member, probes) in members.iter().enumerate() {
            let mut tids = Vec::new();
            for probe in probes {
                let (index, mut entries) =
                    (&self.leaf.table.indexes[probe.index], Entries::default());
                entries.ranges.set(run, probe, &index.shape).await?;
                while let Some(tid) =
                    entries.next(run, scan, index, probe, Direction::Forward, false).await?
                {
                    tids.push(tid);
                    if run.me.features().warm {
                        let key = entries.scan.key().into();
                        witnesses.push(Witness { root: tid, member, index: probe.index, key });
                    }
                }
            }
            tids.sort_unstable();
            tids.dedup();
            tids.retain(|tid| {
                common.as_ref().is_none_or(|common| common.binary_search(tid).is_ok())
            });
            common = Some(tids);
        }
        witnesses.sort_by_key(|witness| witness.root);
        Ok((common.unwrap_or_default(), witnesses))
    }

    #[inline]
    fn next_at_hand(&mut self, run: &mut Run<'a, '_>, scan: &TableScan) -> Result<bool, SqlError> {
        match self.leaf.access {
            Access::Sequential(_) | Access::Index { is_only: true, .. } => {
                self.filter_at_hand(run, scan)
            }
            _ => Ok(false),
        }
    }

    /// Goes through the rows at hand until one passes the filter.
    fn filter_at_hand(
        &mut self,
        run: &mut Run<'a, '_>,
        scan: &TableScan,
    ) -> Result<bool, SqlError> {
        let (me, Leaf { table, access, filter }) = (run.me, self.leaf);
        // A toasted value would have to be met, and looking into it can wait.
        if !run.are_plain(filter) || me.db().relation(table.id).heap().has_forms() {
            return Ok(false);
        }
        loop {
            let found = match (&mut self.place, access) {
                (Place::Sequential(pages), _) => {
                    pages.next_on_page(me, &scan.columns, &mut run.frame[scan.placed.base..])
                }
                (Place::Index(entries), Access::Index { probe, .. }) if probe.filter.is_empty() => {
                    let trusted = entries.next_trusted(me.db().relation(table.id).heap());
                    trusted.inspect(|_| entries.put_key(run, scan, &table.indexes[probe.index]))
                }
                _ => None,
            };
            let Some(tid) = found else { return Ok(false) };
            scan.placed.set_address(&mut run.frame, table.id, tid);
            if run.holds_plainly(filter)? {
                return Ok(true);
            }
        }
    }

    #[inline]
    async fn next(&mut self, run: &mut Run<'a, '_>, scan: &TableScan) -> Result<bool, SqlError> {
        let (me, table, base) = (run.me, &*self.leaf.table, scan.placed.base);
        let (fetched, filter) = (&scan.fetched[..], &self.leaf.filter[..]);
        loop {
            let found = match (&mut self.place, &self.leaf.access) {
                (Place::Index(entries), Access::Index { probe, direction, is_only }) => {
                    let index = &table.indexes[probe.index];
                    let mut entry = if wants_keys(probe, *is_only) {
                        None
                    } else {
                        entries.scan.next_on_leaf()
                    };
                    if entry.is_none() {
                        entry = entries.next(run, scan, index, probe, *direction, *is_only).await?;
                    }
                    let Some(entry) = entry else { return Ok(false) };
                    if *is_only && entries.may_trust(me.db().relation(table.id).heap(), entry) {
                        Some(entry)
                    } else {
                        entries.scan.fetch(me, table, index, fetched, &mut run.frame[base..]).await
                    }
                }
                (Place::Index(_), _) => return Ok(false),
                (Place::Sequential(pages), _) => {
                    match pages.next(me, &scan.columns, &mut run.frame[base..]).await {
                        None => return Ok(false),
                        found => found,
                    }
                }
                (Place::Bitmap(tids, fetcher, witnesses), _) => {
                    let Some(root) = tids.next() else { return Ok(false) };
                    me.pause_point().await;
                    let row = &mut run.frame[base..];
                    let chain = fetcher.fetch(me, table, root, fetched, row).await;
                    let found = chain.found.filter(|_| {
                        witnesses.is_empty() || bitmap::recheck(me, table, witnesses, root, row)
                    });
                    found.map(|item| Tid { offset: item.offset, ..root })
                }
                (Place::Tids(tids), _) => {
                    let Some(tid) = tids.next() else { return Ok(false) };
                    let is_seen = Box::pin(me.sees_version(table, tid)).await;
                    is_seen.then(|| me.read_row(table, tid, &mut run.frame[base..])).map(|()| tid)
                }
            };
            let Some(tid) = found else { continue };
            scan.placed.set_address(&mut run.frame, table.id, tid);
            run.meet(table, tid, base);
            if filter.is_empty() || run.holds(filter).await? || self.next_at_hand(run, scan)? {
                return Ok(true);
            }
        }
    }

    #[inline]
    async fn close(&mut self, me: &Backend<'_>) {
        match &mut self.place {
            Place::Sequential(pages) => pages.finish(me).await,
            Place::Index(entries) => entries.scan.finish(me).await,
            Place::Bitmap(_, fetcher, _) => fetcher.finish(me).await,
            Place::Tids(_) => {}
        }
    }
}

/// Whether each entry's values must be put in the frame.
#[inline]
fn wants_keys(probe: &Probe, is_only: bool) -> bool {
    is_only || !probe.filter.is_empty()
}

impl Entries {
    #[inline]
    fn may_trust(&self, heap: &Heap, entry: Tid) -> bool {
        heap.markings == self.markings && heap.is_all_visible(entry.block)
    }

    /// The leaf's next entry, if the heap need not be asked about it.
    #[inline]
    fn next_trusted(&mut self, heap: &Heap) -> Option<Tid> {
        self.scan.peek().filter(|entry| self.may_trust(heap, *entry))?;
        self.scan.next_on_leaf()
    }

    /// Puts the latest entry's values in the frame, and pays for that.
    #[inline]
    fn put_key(&self, run: &mut Run<'_, '_>, scan: &TableScan, index: &Index) {
        run.me.work(Op::Operator);
        for (column, value) in index.values.iter().zip(self.scan.key()) {
            if let Expr::Column(column) = column {
                run.frame[scan.placed.base + column].clone_from(value);
            }
        }
    }

    /// With `is_only`, the entry's values are put in the frame.
    #[inline]
    async fn next(
        &mut self,
        run: &mut Run<'_, '_>,
        scan: &TableScan,
        index: &Index,
        probe: &Probe,
        direction: Direction,
        is_only: bool,
    ) -> Result<Option<Tid>, SqlError> {
        let (me, wants_keys) = (run.me, wants_keys(probe, is_only));
        loop {
            if !self.is_in_range {
                if !self.ranges.advance(direction) {
                    return Ok(None);
                }
                self.scan.start(me, index, &self.ranges.current(), direction, wants_keys).await;
            }
            let tid = self.scan.next_tid(me, index, &self.ranges.current(), direction).await;
            self.is_in_range = tid.is_some();
            if self.is_in_range && wants_keys {
                self.put_key(run, scan, index);
            }
            if self.is_in_range && (probe.filter.is_empty() || run.holds(&probe.filter).await?) {
                return Ok(tid);
            }
        }
    }
}
