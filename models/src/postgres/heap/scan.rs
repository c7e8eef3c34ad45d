//! Finding the visible versions on one page: all of them, or the one in a HOT chain.

use super::Heap;
use super::items::Mark;
use super::page::{Item, Page, Pointer, flags};
use super::rows::RowId;
use super::visibility::{Fate, Viewer};
use crate::postgres::datum::Value;
use crate::postgres::ids::{Block, Tid, Xid};
use crate::postgres::xact::Snapshot;

/// A chain of this many versions is likely to go on through the rest of its page.
const LONG_CHAIN: u32 = 4;

/// `column = value`, which a scan can test without copying a row out.
#[derive(Clone, Copy, Debug)]
pub struct Equals {
    pub column: usize,
    pub value: i64,
}

/// As much of an [`Item`] as its readers need. The whole is slow to pass up through futures.
#[derive(Clone, Copy, Debug)]
pub struct Found {
    pub row: RowId,
    pub offset: u16,
    pub flags: u16,
}

/// What a walk along a HOT chain found.
#[derive(Clone, Copy, Debug)]
pub struct Chain {
    pub found: Option<Found>,
    /// Nobody will ever find anything here, so the index entry can be killed.
    pub all_dead: bool,
    /// How many versions were looked at.
    pub versions: u32,
}

impl Chain {
    /// Goes past the versions that `snapshot` plainly saw replaced, of which a hot row has dozens.
    #[inline]
    fn pass<'p>(
        &mut self,
        page: &'p Page,
        mut item: &'p Item,
        viewer: &Viewer<'_>,
        snapshot: Snapshot,
    ) -> &'p Item {
        while viewer.saw_replaced(item, snapshot)
            && let Ok(position) = page.position(item.next_offset)
            && page.items[position].xmin == item.xmax
        {
            self.versions += 1;
            self.all_dead &= viewer.is_surely_dead(item);
            item = &page.items[position];
            if self.versions == LONG_CHAIN {
                page.expect_from(position);
            }
        }
        item
    }
}

impl Heap {
    /// Follows `heap_hot_search_buffer`: the first version from `root` on that is `wanted`. If that
    /// means visible to a `snapshot`, those that it plainly saw replaced are not asked about.
    #[inline]
    fn walk_chain(
        &mut self,
        root: Tid,
        viewer: &mut Viewer<'_>,
        snapshot: Option<Snapshot>,
        mut wanted: impl FnMut(&mut Viewer<'_>, &mut Item) -> bool,
    ) -> Chain {
        let mut chain = Chain { found: None, all_dead: true, versions: 0 };
        let block = root.block;
        if block >= self.pages() {
            return chain;
        }
        let first = match self.stored_item(root) {
            Some(item) if item.pointer == Pointer::Redirect => {
                let target = self.stored_item(Tid { block, offset: item.next_offset });
                Some(target.expect("a redirect leads to a version that an update wrote"))
            }
            Some(item) if item.has(flags::HEAP_ONLY) => return chain,
            item => item,
        };
        let mut next = match (first, snapshot.zip(self.changed_page(block))) {
            (Some(first), Some((snapshot, page))) => {
                Some(*chain.pass(page, first, viewer, snapshot))
            }
            (Some(first), None) => Some(*first),
            (None, _) => self.item_as_loaded(root),
        };
        while let Some(mut item) = next.filter(|item| item.pointer == Pointer::Normal) {
            chain.versions += 1;
            if self.examine(block, &mut item, |item| wanted(viewer, item)) {
                let Item { row, offset, flags, .. } = item;
                return Chain {
                    found: Some(Found { row, offset, flags }),
                    all_dead: false,
                    ..chain
                };
            }
            chain.all_dead &= viewer.is_surely_dead(&item);
            // The slot of an aborted version may have been given to a stranger.
            let successor = item
                .is_hot_updated()
                .then(|| self.item(Tid { block, offset: item.next_offset }))
                .flatten();
            next = successor.filter(|successor| Some(successor.xmin) == viewer.updater(&item));
        }
        chain
    }

    #[inline]
    pub fn visible_in_chain(
        &mut self,
        root: Tid,
        viewer: &mut Viewer<'_>,
        snapshot: Snapshot,
    ) -> Chain {
        self.walk_chain(root, viewer, Some(snapshot), |viewer, item| viewer.sees(item, snapshot))
    }

    /// The version that is or may yet be current, as `SnapshotDirty` finds it, and the transaction
    /// whose end will decide. The versions at the offsets `passed_over` do not count.
    pub fn current_in_chain(
        &mut self,
        root: Tid,
        viewer: &mut Viewer<'_>,
        passed_over: &[u16],
    ) -> (Chain, Option<Xid>) {
        let mut undecided = None;
        let chain = self.walk_chain(root, viewer, None, |viewer, item| match viewer.fate(item) {
            _ if passed_over.contains(&item.offset) => false,
            Fate::Live => true,
            Fate::BeingDeleted(xid) if viewer.is_ours(xid) => false,
            Fate::BeingInserted(xid) | Fate::BeingDeleted(xid) => {
                undecided = Some(xid).filter(|xid| !viewer.is_ours(*xid));
                true
            }
            Fate::RecentlyDead(_) | Fate::Dead(_) => false,
        });
        (chain, undecided)
    }

    /// Whether the hints at `tid` show a live version that starts its chain. A caller that goes
    /// through a page's TIDs in order keeps `position`, which begins at 0, from one to the next.
    #[inline]
    pub fn is_plainly_live(&self, tid: Tid, position: &mut usize) -> bool {
        let is_live = |item: &Item| !item.is_in_doubt() && item.pointer == Pointer::Normal;
        tid.block < self.pages()
            && self.with_page(tid.block, |page| {
                let later = page.items.get(*position..).unwrap_or_default();
                *position += later.iter().take_while(|item| item.offset < tid.offset).count();
                match page.items.get(*position).filter(|item| item.offset == tid.offset) {
                    Some(item) => is_live(item) && !item.has(flags::HEAP_ONLY),
                    None => {
                        tid.offset <= page.line_pointers
                            && self.recipe_item(page.recipe_hints).as_ref().is_some_and(is_live)
                    }
                }
            })
    }

    /// Whether every version in the chain is dead to everyone, as `SnapshotNonVacuumable` has it.
    pub fn chain_is_dead(&mut self, root: Tid, viewer: &mut Viewer<'_>) -> bool {
        let is_alive =
            |viewer: &mut Viewer<'_>, item: &mut Item| !matches!(viewer.fate(item), Fate::Dead(_));
        self.walk_chain(root, viewer, None, is_alive).found.is_none()
    }

    /// Follows `heap_prepare_pagescan`: replaces `out` by the page's visible versions that pass
    /// `test`, and returns how many versions the page has.
    pub fn scan_page(
        &mut self,
        block: Block,
        viewer: &mut Viewer<'_>,
        snapshot: Snapshot,
        test: Option<Equals>,
        out: &mut Vec<Item>,
    ) -> u32 {
        out.clear();
        let all_visible = self.is_all_visible(block);
        let mut versions = 0;
        let recipe_item = self.with_page(block, |page| {
            self.recipe_item(page.recipe_hints)
                .filter(|_| page.items.len() < page.line_pointers.into())
        });
        if let Some(mut item) = recipe_item {
            let hints = item.flags;
            let is_visible = all_visible || viewer.sees(&mut item, snapshot);
            if item.flags != hints {
                self.page_mut(block).recipe_hints |= item.flags;
            }
            self.with_page(block, |page| {
                let mut stored = page.items.iter().map(|item| item.offset).peekable();
                let offsets =
                    (1..=page.line_pointers).filter(|offset| stored.next_if_eq(offset).is_none());
                out.extend(offsets.filter(|_| is_visible).map(|offset| Item { offset, ..item }));
                versions = u32::from(page.line_pointers) - page.items.len() as u32;
            });
        }
        if let place @ 1.. = &mut self.directory[block as usize] {
            let (items, rows) = (&mut self.changed.make_mut(place).items, &self.rows);
            let horizon = viewer.transactions.horizon();
            let mut sees = |item: &mut Item| match item.is_settled(snapshot.xmin) {
                true => item.has(flags::XMAX_INVALID),
                false => all_visible || viewer.sees(item, snapshot),
            };
            if let Some(test) = test {
                versions += items.sift((test.column, test.value), |item| {
                    if item.pointer != Pointer::Normal {
                        return Mark::NO_TUPLE;
                    }
                    // A recipe's row has no stored value, and is tested afterwards.
                    let is_seen = sees(item);
                    let is_stored = item.row != RowId::FROM_RECIPE;
                    let value = (is_seen && is_stored).then(|| rows.value(item.row, test.column));
                    if is_seen && value.as_ref().is_none_or(|value| test.holds(value)) {
                        out.push(*item);
                    }
                    mark(item, value.as_ref(), horizon)
                });
            } else {
                for item in items.iter_mut().filter(|item| item.pointer == Pointer::Normal) {
                    versions += 1;
                    out.extend(sees(item).then_some(*item));
                }
            }
        }
        if let Some(test) = test {
            out.retain(|item| {
                item.row != RowId::FROM_RECIPE
                    || test
                        .holds(&self.recipe_value(Tid { block, offset: item.offset }, test.column))
            });
        }
        if recipe_item.is_some() {
            out.sort_by_key(|item| item.offset);
        }
        versions
    }
}

/// What later scans may take for granted of a version, whose value is at hand if it is stored and seen.
#[inline]
fn mark(item: &Item, value: Option<&Value>, horizon: Xid) -> Mark {
    match value {
        _ if !item.is_settled(horizon) => Mark::UNKNOWN,
        _ if !item.has(flags::XMAX_INVALID) => Mark::GONE,
        Some(value) => Mark::live(value.as_int().unwrap_or_default()),
        None => Mark::UNKNOWN,
    }
}

impl Equals {
    #[inline]
    fn holds(self, value: &Value) -> bool {
        matches!(value, Value::Int(int) if *int == self.value)
    }
}
