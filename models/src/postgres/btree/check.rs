//! The tree's invariants, in the spirit of `amcheck`.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::BTree;
use super::page::{Item, Page, Pivot, max_tuple_bytes};
use super::store::View;
use crate::postgres::datum::Value;
use crate::postgres::ids::{Block, Tid};

/// A page, and the separators around its downlink.
struct Child {
    block: Block,
    low: Option<Pivot>,
    high: Option<Pivot>,
}

impl BTree {
    /// Reads every page and checks its order, its bytes and its links.
    ///
    /// # Panics
    /// If an invariant does not hold.
    pub fn check(&self) {
        let Some(roots) = self.roots else { return assert_eq!(self.pages(), 1, "no root") };
        let mut row = vec![Child { block: roots.real.block, low: None, high: None }];
        let mut inner_pages = 0;
        for level in (0..=roots.real.level).rev() {
            if level == roots.fast.level {
                assert!(row.len() == 1 && row[0].block == roots.fast.block, "the fast root");
            }
            let below = self.check_level(level, &row);
            if level > 0 {
                inner_pages += row.len();
                row = below;
            }
        }
        assert_eq!(inner_pages, self.inner_pages() as usize, "the count of inner pages");
        let deleted = self.free_pages.waiting.keys().chain(&self.free_pages.reusable);
        assert!(deleted.clone().all(|block| self.store.view(*block).is_deleted()), "free pages");
        let accounted = 1 + inner_pages + row.len() + deleted.count();
        assert_eq!(accounted, self.pages() as usize, "every page is in use or deleted");
    }

    /// A page with all its tuples, whichever form it is kept in.
    pub(super) fn page(&self, block: Block) -> Cow<'_, Page> {
        match self.store.view(block) {
            View::Stored(page) => Cow::Borrowed(page),
            View::Recipe(page) => Cow::Owned(page.materialise()),
        }
    }

    /// Checks the pages that the level above leads to, and returns those that they lead to.
    fn check_level(&self, level: u8, row: &[Child]) -> Vec<Child> {
        let mut below = Vec::new();
        for (index, child) in row.iter().enumerate() {
            let (block, page) = (child.block, self.page(child.block));
            assert!(!page.deleted && page.level == level, "the level of block {block}");
            let prev = index.checked_sub(1).map(|index| row[index].block);
            let next = row.get(index + 1).map(|next| next.block);
            assert_eq!((page.prev, page.next), (prev, next), "the siblings of block {block}");
            assert_eq!(page.high(), child.high.as_ref(), "the high key of block {block}");
            self.check_bytes(block, &page);
            self.check_order(child, &page);
            if level > 0 {
                below.extend(children(child, &page));
            }
        }
        below
    }

    fn check_bytes(&self, block: Block, page: &Page) {
        let bytes: u32 = (0..page.len()).map(|at| page.footprint(at)).sum();
        assert!(bytes == page.data_bytes() && !page.overflows(), "the bytes of block {block}");
        assert_eq!(page.free(), self.store.view(block).free(), "the free space of block {block}");
        let has_killed = page.items().iter().any(|item| item.dead);
        assert_eq!(page.has_killed(), has_killed, "the killed tuples of block {block}");
        if !page.is_leaf() {
            let first = page.items()[0];
            return assert_eq!(first, Item::minus_infinity(first.link), "in block {block}");
        }
        for (at, item) in page.items().iter().enumerate() {
            assert_eq!(item.key_bytes(), self.shape.tuple_bytes(&page.key(at)), "in block {block}");
            assert!(page.tuple_bytes(at) <= max_tuple_bytes(self.rules), "in block {block}");
        }
    }

    /// Tuples ascend from above the low separator up to the high key.
    fn check_order(&self, child: &Child, page: &Page) {
        let keys: Vec<_> = (0..page.len()).map(|at| page.key(at)).collect();
        let tuples = (usize::from(!page.is_leaf())..page.len()).flat_map(|at| {
            let (key, item) = (&keys[at][..], page.items()[at]);
            page.tids(at).iter().map(move |tid| (key, item.kept, *tid))
        });
        let low = child.low.iter().map(|low| (&*low.key, low.item.kept, low.item.tid));
        let high = child.high.iter().map(|high| (&*high.key, high.item.kept, high.item.tid));
        let all: Vec<_> = low.chain(tuples).chain(high).collect();
        let ordered = all.is_sorted_by(|a, b| self.order_of(*a, *b).is_le());
        assert!(ordered, "the order of block {}", child.block);
    }

    /// The order of two tuples, each given as its values, its kept columns and its heap TID.
    fn order_of(&self, a: (&[Value], u8, Tid), b: (&[Value], u8, Tid)) -> Ordering {
        let shared = usize::from(a.1.min(b.1)).min(self.shape.key_columns);
        let by_key = self.shape.compare(&a.0[..shared], &b.0[..shared]);
        if self.rules.heap_tid_key { by_key.then((a.1, a.2).cmp(&(b.1, b.2))) } else { by_key }
    }
}

fn children<'a>(parent: &'a Child, page: &'a Page) -> impl Iterator<Item = Child> + 'a {
    let separator = |at: usize| match at {
        0 => parent.low.clone(),
        _ if at == page.len() => parent.high.clone(),
        _ => Some(Pivot {
            key: page.key(at).into_boxed_slice(),
            item: Item { link: 0, ..page.items()[at] },
        }),
    };
    let links = page.items().iter().map(|item| item.link).enumerate();
    links.map(move |(at, block)| Child { block, low: separator(at), high: separator(at + 1) })
}
