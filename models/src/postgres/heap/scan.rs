//! Finding the visible versions on one page: all of them, or the one in a HOT chain.

use super::Heap;
use super::page::{Item, Page, Pointer, flags};
use super::rows::{RowId, Rows};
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

/// What a walk along a HOT chain found.
#[derive(Clone, Copy, Debug)]
pub struct Chain {
    pub found: Option<Item>,
    /// Nobody will ever find anything here, so the index entry can be killed.
    pub all_dead: bool,
    /// How many versions were looked at.
    pub versions: u32,
}

impl Chain {
    /// Goes past the versions that are `replaced`, of which a hot row has dozens.
    #[inline]
    fn pass<'p>(
        &mut self,
        page: &'p Page,
        mut item: &'p Item,
        viewer: &Viewer<'_>,
        replaced: impl Fn(&Viewer<'_>, &Item) -> bool,
    ) -> &'p Item {
        while replaced(viewer, item)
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
    /// Follows `heap_hot_search_buffer`: the first version from `root` on that is `wanted`. Those
    /// that are `plainly_replaced` are not, and asking about them would change nothing.
    #[inline]
    fn walk_chain(
        &mut self,
        root: Tid,
        viewer: &mut Viewer<'_>,
        plainly_replaced: impl Fn(&Viewer<'_>, &Item) -> bool,
        mut wanted: impl FnMut(&mut Viewer<'_>, &mut Item) -> bool,
    ) -> Chain {
        let mut chain = Chain { found: None, all_dead: true, versions: 0 };
        let block = root.block;
        let mut next = (block < self.pages()).then(|| self.item(root)).flatten();
        match next {
            Some(item) if item.pointer == Pointer::Redirect => {
                next = self.item(Tid { block, offset: item.next_offset })
            }
            Some(item) if item.has(flags::HEAP_ONLY) => return chain,
            _ => {}
        }
        if let Some(first) = &next
            && let Some(page) = self.changed_page(block)
        {
            next = Some(*chain.pass(page, first, viewer, plainly_replaced));
        }
        while let Some(mut item) = next.filter(|item| item.pointer == Pointer::Normal) {
            chain.versions += 1;
            if item.row != RowId::FROM_RECIPE && !item.is_hot_updated() {
                self.rows.expect(item.row);
            }
            if self.examine(block, &mut item, |item| wanted(viewer, item)) {
                return Chain { found: Some(item), all_dead: false, ..chain };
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
        let replaced = |viewer: &Viewer<'_>, item: &Item| viewer.saw_replaced(item, snapshot);
        self.walk_chain(root, viewer, replaced, |viewer, item| viewer.sees(item, snapshot))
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
        let chain = self.walk_chain(
            root,
            viewer,
            |_, _| false,
            |viewer, item| match viewer.fate(item) {
                _ if passed_over.contains(&item.offset) => false,
                Fate::Live => true,
                Fate::BeingDeleted(xid) if viewer.is_ours(xid) => false,
                Fate::BeingInserted(xid) | Fate::BeingDeleted(xid) => {
                    undecided = Some(xid).filter(|xid| !viewer.is_ours(*xid));
                    true
                }
                Fate::RecentlyDead(_) | Fate::Dead(_) => false,
            },
        );
        (chain, undecided)
    }

    /// Whether every version in the chain is dead to everyone, as `SnapshotNonVacuumable` has it.
    pub fn chain_is_dead(&mut self, root: Tid, viewer: &mut Viewer<'_>) -> bool {
        let is_alive =
            |viewer: &mut Viewer<'_>, item: &mut Item| !matches!(viewer.fate(item), Fate::Dead(_));
        self.walk_chain(root, viewer, |_, _| false, is_alive).found.is_none()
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
            self.recipe_item(page).filter(|_| page.items.len() < page.line_pointers.into())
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
            let mut items = self.changed.make_mut(place).items.iter_mut();
            while let Some(item) = sift(&mut items, &self.rows, snapshot, test, &mut versions) {
                let is_seen = match item.is_settled(snapshot) {
                    true => item.has(flags::XMAX_INVALID),
                    false => all_visible || viewer.sees(item, snapshot),
                };
                if is_seen && may_pass(&self.rows, test, item) {
                    out.push(*item);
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

/// A recipe's row has no stored value, and is tested afterwards.
#[inline(always)]
fn may_pass(rows: &Rows, test: Option<Equals>, item: &Item) -> bool {
    test.is_none_or(|test| rows.value(item.row, test.column).is_none_or(|value| test.holds(value)))
}

/// The next version that its hints and `test` do not rule out. It counts all that it passes.
#[inline(never)]
fn sift<'p>(
    items: &mut std::slice::IterMut<'p, Item>,
    rows: &Rows,
    snapshot: Snapshot,
    test: Option<Equals>,
    versions: &mut u32,
) -> Option<&'p mut Item> {
    items.filter(|item| item.pointer == Pointer::Normal).find(|item| {
        *versions += 1;
        !item.is_settled(snapshot) || item.has(flags::XMAX_INVALID) && may_pass(rows, test, item)
    })
}

impl Equals {
    #[inline]
    fn holds(self, value: &Value) -> bool {
        matches!(value, Value::Int(int) if *int == self.value)
    }
}
