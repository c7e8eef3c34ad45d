//! One page of each table, change by change. Whatever changes a page writes a WAL record, so the
//! page is looked at whenever a record names it.

use std::cell::RefCell;

use pgsim_core::ProcessId;
use serde::Serialize;

use crate::postgres::Database;
use crate::postgres::database::Contents;
use crate::postgres::datum::Value;
use crate::postgres::heap::{Heap, Page, Pointer, flags};
use crate::postgres::ids::{Block, RelationId, Tid};
use crate::postgres::wal::record::Record;
use crate::report::shown_relations;

const TABLES_KEPT: usize = 12;
const FRAMES_KEPT: usize = 160;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PageHistory {
    pub table: String,
    pub block: u32,
    /// The first is the page as the clients found it.
    pub frames: Vec<Frame>,
}

/// The page after one change.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Frame {
    /// The type of the change's WAL record, and who wrote it.
    pub cause: Option<(&'static str, u32)>,
    pub line_pointers: u16,
    /// The room for one more tuple, in bytes.
    pub free: u32,
    /// The line pointers that differ from the frame before, by their offsets from 1.
    pub changed: Vec<(u16, Slot)>,
}

/// What a line pointer leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "is", rename_all = "lowercase")]
pub enum Slot {
    Unused,
    Dead,
    Redirect { to: u16 },
    Tuple(Version),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Version {
    pub bytes: u16,
    /// The first column, if that is an integer.
    pub key: Option<i64>,
    /// It has been updated or deleted.
    pub old: bool,
    /// No index entry points to it.
    pub heap_only: bool,
    /// A WARM update made it, or a version before it in its chain.
    pub warm: bool,
    /// The page and offset of the version that replaced it.
    pub next: Option<(u32, u16)>,
}

struct Watched {
    relation: RelationId,
    slots: Vec<Slot>,
    history: PageHistory,
}

#[derive(Default)]
pub struct Pages {
    block: Option<Block>,
    watched: Vec<Watched>,
}

fn slot(heap: &Heap, tid: Tid) -> Slot {
    let Some(item) = heap.item(tid) else { return Slot::Unused };
    match item.pointer {
        Pointer::Unused => Slot::Unused,
        Pointer::Dead => Slot::Dead,
        Pointer::Redirect => Slot::Redirect { to: item.next_offset },
        Pointer::Normal => {
            let old = !item.has(flags::XMAX_INVALID | flags::XMAX_LOCK_ONLY);
            let first = (heap.width() > 0).then(|| heap.value(tid.block, &item, 0));
            Slot::Tuple(Version {
                bytes: item.space(),
                key: if let Some(Value::Int(key)) = first { Some(key) } else { None },
                old,
                heap_only: item.has(flags::HEAP_ONLY),
                warm: item.has(flags::AFTER_WARM),
                next: item.next().filter(|_| old).map(|next| (next.block, next.offset)),
            })
        }
    }
}

impl Watched {
    fn look(&mut self, database: &Database, cause: Option<(&'static str, u32)>) {
        let Contents::Heap(heap) = &database.relation(self.relation).contents else { return };
        let (block, measure) =
            (self.history.block, |it: &Page| (it.line_pointers, it.free_space()));
        let (line_pointers, free) = match block < heap.pages() {
            true => heap.with_page(block, measure),
            false => measure(&Page::default()),
        };
        let slots: Vec<Slot> =
            (1..=line_pointers).map(|offset| slot(heap, Tid { block, offset })).collect();
        if slots == self.slots && cause.is_some() {
            return;
        }
        let differs =
            |(offset, slot): &(u16, Slot)| self.slots.get(usize::from(*offset) - 1) != Some(slot);
        let changed = (1..).zip(slots.iter().copied()).filter(differs).collect();
        self.history.frames.push(Frame { cause, line_pointers, free, changed });
        self.slots = slots;
    }
}

impl Pages {
    pub fn new(block: Option<Block>) -> Self {
        Self { block, watched: Vec::new() }
    }

    pub fn begin(&mut self, database: &Database) {
        let Some(block) = self.block else { return };
        let tables = shown_relations(database)
            .filter(|(_, relation)| matches!(relation.contents, Contents::Heap(_)));
        for (id, table) in tables.take(TABLES_KEPT) {
            let history = PageHistory { table: table.name.clone(), block, frames: Vec::new() };
            let mut watched = Watched { relation: RelationId(id as u32), slots: vec![], history };
            watched.look(database, None);
            self.watched.push(watched);
        }
    }

    pub fn change(
        &mut self,
        process: ProcessId,
        database: &RefCell<Database>,
        relation: RelationId,
        record: &Record,
    ) {
        if record.changes.iter().any(|change| Some(change.block) == self.block)
            && let Some(watched) = self.watched.iter_mut().find(|it| it.relation == relation)
            && watched.history.frames.len() < FRAMES_KEPT
        {
            watched.look(&database.borrow(), Some((record.kind.name(), process.0)));
        }
    }

    pub fn histories(self) -> Vec<PageHistory> {
        self.watched.into_iter().map(|watched| watched.history).collect()
    }
}
