//! Asking our own CPU for a page before it is read, which changes no result.
//!
//! In a large relation each step towards a tuple misses the caches, and needs the one before. Asked
//! for a step at a time, with other work between, those misses overlap with that work.

use pgsim_core::prefetch;
use prefetch_index::prefetch_index;

use crate::postgres::Backend;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::database::Contents;
use crate::postgres::datum::Value;
use crate::postgres::ids::{Block, RelationId};

impl Backend<'_> {
    /// The first step: the slots that say where a page and its buffer are.
    #[inline]
    pub(super) fn expect_slots(&self, relation: RelationId, block: Block) {
        let db = self.db();
        let relation = db.relation(relation);
        prefetch_index(&relation.pages, block as usize);
        match &relation.contents {
            Contents::Heap(heap) => heap.expect_slots(block),
            Contents::BTree(tree) => tree.expect_slot(block),
            Contents::Sequence(_) | Contents::Nothing => {}
        }
    }

    /// The second step: the page and its buffer. The relation need not have such a block.
    pub fn expect_page(&self, id: RelationId, block: Block) {
        let db = self.db();
        if block >= db.relation(id).blocks() {
            return;
        }
        db.buffer_of(id, block).inspect(|buffer| self.server.buffers.expect(*buffer));
        match &db.relation(id).contents {
            Contents::Heap(heap) => heap.changed_page(block).into_iter().for_each(prefetch),
            Contents::BTree(tree) => tree.expect_page(block),
            Contents::Sequence(_) | Contents::Nothing => {}
        }
    }

    /// Takes the first step to the page where a large load put the row with this key, if the index
    /// can tell which that is without a descent.
    #[inline]
    pub fn expect_row(&self, table: &Table, index: &Index, key: &[Value]) -> Option<Block> {
        let block = self.db().relation(index.id).tree().block_as_loaded(key)?;
        self.expect_slots(table.id, block);
        Some(block)
    }
}
