//! A heap page's bytes, made again from its items for `wal_compression` to work on.

use pgsim_core::Seed;

use super::{Heap, Item, Pointer};
use crate::postgres::datum::{Type, Value, layout};
use crate::postgres::ids::{Block, Tid};
use crate::postgres::wal::slotted::{Slotted, State, item_pointer, null_bitmap};

impl Heap {
    pub fn image(&self, block: Block, types: &[Type]) -> Slotted {
        let (mut page, mut row) = (Slotted::new(&[]), vec![Value::Null; self.width()]);
        let (mut tuple, mut data) = (Vec::new(), Vec::new());
        let offsets = 1..=self.with_page(block, |page| page.line_pointers);
        for item in offsets.filter_map(|offset| self.item(Tid { block, offset })) {
            match item.pointer {
                Pointer::Unused => page.add_pointer(0, State::Unused, 0),
                Pointer::Dead => page.add_pointer(0, State::Dead, 0),
                Pointer::Redirect => page.add_pointer(item.next_offset, State::Redirect, 0),
                Pointer::Normal => {
                    self.read(block, &item, &mut row);
                    let (row, tid) =
                        (&row[..item.columns.into()], Tid { block, offset: item.offset });
                    layout::encode_toasted(types, row, self.forms(tid).as_deref(), &mut data);
                    put_header(&item, tid, row, &mut tuple);
                    tuple.extend(&data);
                    complete(&mut tuple, item.length.into(), tid);
                    page.add_tuple(&tuple, State::Normal);
                }
            }
        }
        page
    }
}

/// Our flags stand for `t_infomask`: which bit means what makes no odds to a compressor.
fn put_header(item: &Item, tid: Tid, row: &[Value], out: &mut Vec<u8>) {
    let (next, length) = (item.next().unwrap_or(tid), layout::heap_header_len(row));
    out.clear();
    out.extend([item.xmin.0, item.xmax.0, item.command].into_iter().flat_map(u32::to_le_bytes));
    out.extend(item_pointer(next.block, next.offset));
    out.extend([item.columns, item.flags << 7 | 2].into_iter().flat_map(u16::to_le_bytes));
    out.push(length as u8);
    out.extend(null_bitmap(row));
    out.resize(length, 0);
}

/// A recipe knows only a tuple's aligned length. More than padding is missing only from a chunk
/// whose bytes were not kept, and is taken to be incompressible.
fn complete(tuple: &mut Vec<u8>, length: usize, tid: Tid) {
    if tuple.len() + 8 <= length {
        let mut noise = Seed(tid.block.into()).stream("a chunk", tid.offset.into());
        tuple.resize_with(length, || noise.bits() as u8);
    }
    tuple.resize(length, 0);
}
