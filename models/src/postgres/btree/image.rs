//! An index page's bytes, made again from its entries for `wal_compression` to work on.

use super::page::{Item, SPECIAL, TID_BYTES};
use super::store::View;
use super::{BTree, METAPAGE};
use crate::postgres::datum::{Value, layout};
use crate::postgres::ids::{Block, Tid, max_align};
use crate::postgres::wal::slotted::{Slotted, State, item_pointer, null_bitmap};

impl BTree {
    pub fn image_bytes(&self, block: Block) -> Slotted {
        let mut image = Slotted::new(&[0; SPECIAL as usize]);
        let made;
        let page = match (block != METAPAGE).then(|| self.store.view(block)) {
            None => return image,
            Some(View::Stored(page)) => page,
            Some(View::Recipe(recipe)) => {
                made = recipe.materialise();
                &made
            }
        };
        if let Some(high) = page.high() {
            image.add_tuple(&self.tuple(&high.key, &high.item, &[], false), State::Normal);
        }
        for (at, item) in page.items().iter().enumerate() {
            let tuple = self.tuple(&page.key(at), item, page.tids(at), page.is_leaf());
            image.add_tuple(&tuple, if item.dead { State::Dead } else { State::Normal });
        }
        image
    }

    fn tuple(&self, key: &[Value], item: &Item, tids: &[Tid], is_entry: bool) -> Vec<u8> {
        let columns = if is_entry { key.len() } else { self.shape.key_columns };
        let key = &key[..columns.min(item.kept.into())];
        let posting = if tids.len() > 1 { tids } else { &[] };
        let length = max_align(item.key_bytes() + TID_BYTES * posting.len() as u32) as usize;
        // Where a tuple has no single heap TID, that field has a place or a child, and a count.
        let (block, offset) = match posting.len() {
            _ if !is_entry => (item.link, key.len() as u16),
            0 => (item.tid.block, item.tid.offset),
            count => (item.key_bytes(), count as u16 | 0x2000),
        };
        let mut tuple: Vec<u8> = item_pointer(block, offset).collect();
        tuple.extend((length as u16).to_le_bytes().into_iter().chain(null_bitmap(key)));
        tuple.resize(layout::index_header_len(key), 0);
        let mut data = Vec::new();
        layout::encode(&self.shape.types, key, &mut data);
        tuple.extend(data);
        tuple.resize(item.key_bytes() as usize, 0);
        tuple.extend(posting.iter().flat_map(|tid| item_pointer(tid.block, tid.offset)));
        tuple.resize(length, 0);
        tuple
    }
}
