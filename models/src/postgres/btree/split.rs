//! Page splits, up to a new root: follows `_bt_split` and `_bt_insert_parent`.

use super::key::{Probe, Tie};
use super::page::{Item, Pivot};
use super::records::Split;
use super::{BTree, Root, Roots, split_point};
use crate::postgres::ids::Block;
use crate::postgres::wal::record::Record;

/// The tuple that made a page overflow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arrival {
    /// Its position on the page.
    pub at: usize,
    /// Whether it swapped TIDs with the posting list before it.
    pub splits_posting: bool,
    /// For a downlink, the left half of the split that it completes.
    pub split_child: Option<Block>,
}

impl BTree {
    /// Splits a page that overflows. The left half keeps the block.
    pub(super) fn split(&mut self, block: Block, arrival: Arrival, log: &mut Vec<Record>) {
        let right_block = self.allocate(log);
        let page = self.store.page_mut(block);
        let first_right = split_point::choose(&self.shape, self.rules, page, arrival.at);
        let high = page.separator(&self.shape, self.rules, first_right);
        let (mut left, mut right) = (page.part(0..first_right), page.part(first_right..page.len()));
        left.set_high(Some(high.clone()));
        (left.next, right.prev) = (Some(right_block), Some(block));
        let split = Split {
            left: block,
            right: right_block,
            arrival,
            first_right,
            new_bytes: page.tuple_bytes(arrival.at),
            high_key_bytes: high.item.key_bytes(),
            right_bytes: right.tuple_area(),
        };
        let was_alone = page.prev.is_none() && page.next.is_none();
        *page = left;
        if let Some(next) = right.next {
            self.store.set_prev(next, Some(right_block));
        }
        self.store.initialise(right_block, right);
        log.push(self.split_record(&split));

        if self.is_root(block) {
            self.add_root(&split, &high, log);
        } else {
            self.add_downlink(&split, &high, was_alone, log);
        }
    }

    pub(super) fn is_root(&self, block: Block) -> bool {
        self.roots.is_some_and(|roots| roots.real.block == block)
    }

    /// Follows `_bt_newlevel`.
    fn add_root(&mut self, split: &Split, separator: &Pivot, log: &mut Vec<Record>) {
        let level = self.store.view(split.left).level() + 1;
        let mut root = self.empty_page(level);
        for child in [split.left, split.right] {
            root.push_downlink(separator.key(), separator.downlink(child));
        }
        let (block, bytes) = (self.allocate(log), root.tuple_area());
        self.store.initialise(block, root);
        self.roots = Some(Roots::at(block, level));
        log.push(self.new_root_record(block, bytes, Some(split.left)));
    }

    fn add_downlink(
        &mut self,
        split: &Split,
        separator: &Pivot,
        was_alone: bool,
        log: &mut Vec<Record>,
    ) {
        let (parent, left_at) = self.find_downlink(split.left);
        let at = left_at + 1;
        let page = self.store.page_mut(parent);
        page.insert(at, separator.key(), separator.downlink(split.right));
        if page.overflows() {
            let arrival = Arrival { at, splits_posting: false, split_child: Some(split.left) };
            return self.split(parent, arrival, log);
        }
        // The page that split no longer has its level to itself.
        let roots = self.roots.as_mut().expect("a parent has a root");
        let moves_fast_root = was_alone && roots.fast.level < page.level;
        if moves_fast_root {
            roots.fast = Root { block: parent, level: page.level };
        }
        log.push(self.upper_insert_record(parent, split, moves_fast_root));
    }

    /// The parent of a page that has a high key, and the position of its downlink there. As in
    /// `_bt_getstackbuf`, the search goes on to the right, because separators can be equal.
    pub(super) fn find_downlink(&mut self, child: Block) -> (Block, usize) {
        let page = self.store.page_mut(child);
        let level = page.level;
        let Pivot { key, item } = page.high().expect("not the rightmost page").clone();
        let by_tid = self.rules.heap_tid_key && item.kept == Item::WHOLE;
        let probe = Probe {
            key: &key[..usize::from(item.kept).min(self.shape.key_columns)],
            tie: if by_tid { Tie::At(item.tid) } else { Tie::BeforePivots },
        };
        let root = self.roots.expect("a child has a root").real;
        let mut parent = root.block;
        for _ in level + 1..root.level {
            parent = self.store.view(parent).child(&self.shape, probe);
        }
        loop {
            let page = self.store.page_mut(parent);
            if let Some(at) = page.items().iter().position(|item| item.link == child) {
                return (parent, at);
            }
            parent = page.next.expect("every page but the root has a downlink");
        }
    }
}
