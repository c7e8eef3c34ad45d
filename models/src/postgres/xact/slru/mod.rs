//! Logs that are kept in a few buffers each, after `slru.c`: the commit log, the parents of
//! subtransactions, and the two that make up multixacts.
//!
//! A log's buffers are behind one lock, or with `feature.slru_banks` (from 17) behind a lock for
//! each bank of 16. Whoever needs a page that is not in memory takes that lock exclusively, once to
//! choose a buffer and again when the read is done.
//!
//! Left out: truncation, the time that a search of very many buffers takes, and reads that miss
//! the OS cache.

mod buffers;

use std::cell::Cell;

use pgsim_workload::{Refusal, Settings};

pub use self::buffers::SlruBuffers;
use self::buffers::Use;
use crate::accounts::{Op, Overhead, Tranche};
use crate::hardware::{Copies, Line};
use crate::postgres::lwlock::{Held, LwLock, Mode};
use crate::postgres::wal::record::{Kind, Record};
use crate::postgres::{Backend, Features};

const BUFFERS_PER_BANK: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Log {
    Commits,
    Parents,
    MultiOffsets,
    MultiMembers,
}

impl Log {
    const ALL: [Self; 4] = [Self::Commits, Self::Parents, Self::MultiOffsets, Self::MultiMembers];

    /// The setting that sizes it, in the releases that have one.
    fn setting(self) -> &'static str {
        match self {
            Self::Commits => "transaction_buffers",
            Self::Parents => "subtransaction_buffers",
            Self::MultiOffsets => "multixact_offset_buffers",
            Self::MultiMembers => "multixact_member_buffers",
        }
    }

    /// The feature that overrides its size in any release, and that feature's value.
    fn patched_size(self, features: &Features) -> (&'static str, u32) {
        match self {
            Self::Commits => ("feature.clog_buffers", features.clog_buffers),
            Self::Parents => ("feature.subtrans_buffers", features.subtrans_buffers),
            Self::MultiOffsets => {
                ("feature.multixact_offset_buffers", features.multixact_offset_buffers)
            }
            Self::MultiMembers => {
                ("feature.multixact_member_buffers", features.multixact_member_buffers)
            }
        }
    }

    fn buffers(self, features: &Features, settings: &Settings, shared_buffers: u32) -> u32 {
        let (scaled, banks) = (shared_buffers / 512, features.slru_banks);
        let automatic = match self {
            Self::Commits => scaled.min(features.clog_buffers_max),
            Self::Parents if banks => scaled.min(1024),
            Self::Parents => 32,
            Self::MultiOffsets => 8,
            Self::MultiMembers => 16,
        };
        let configured = settings.integer(self.setting()).unwrap_or(0) as u32;
        let chosen = [self.patched_size(features).1, configured].into_iter().find(|it| *it > 0);
        chosen.unwrap_or(automatic.max(if banks { BUFFERS_PER_BANK } else { 4 }))
    }

    /// Its banks' locks, and its buffers'.
    fn tranches(self) -> (Tranche, Tranche) {
        match self {
            Self::Commits => (Tranche::Clog, Tranche::ClogBuffer),
            Self::Parents => (Tranche::Subtrans, Tranche::SubtransBuffer),
            Self::MultiOffsets => (Tranche::MultiXactOffset, Tranche::MultiXactOffsetBuffer),
            Self::MultiMembers => (Tranche::MultiXactMember, Tranche::MultiXactMemberBuffer),
        }
    }

    /// What reading an entry costs, writing one, and moving a page.
    #[inline]
    fn operations(self) -> [Op; 3] {
        match self {
            Self::Commits => [Op::ClogLookup, Op::ClogSet, Op::ClogReadPage],
            Self::Parents => [Op::SubtransEntry, Op::SubtransEntry, Op::SubtransPage],
            _ => [Op::MultiXactEntry, Op::MultiXactEntry, Op::MultiXactPage],
        }
    }

    fn zero_page_record(self) -> Option<Kind> {
        match self {
            Self::Commits => Some(Kind::ClogZeroPage),
            Self::Parents => None,
            Self::MultiOffsets => Some(Kind::MultiXactZeroOffsetPage),
            Self::MultiMembers => Some(Kind::MultiXactZeroMemberPage),
        }
    }
}

/// Refuses the sizes that a server could not start with.
pub fn check_buffers(features: &Features, settings: &Settings) -> Result<(), Refusal> {
    for log in Log::ALL {
        let ((feature, patched), setting) = (log.patched_size(features), log.setting());
        if (1..4).contains(&patched) {
            let remedy = "give 4 or more, or 0 to leave it to the release";
            return Err(Refusal::new(format!("{feature}: a log needs at least 4 buffers"), remedy));
        } else if settings.integer(setting).unwrap_or(0) % i64::from(BUFFERS_PER_BANK) != 0 {
            let message = format!("{setting} is not a whole number of banks");
            return Err(Refusal::new(message, "give a multiple of 16 buffers, which is 128kB"));
        }
    }
    Ok(())
}

/// A bank's lock, and the shared memory that says which page each of its buffers holds and when
/// that was last used.
struct Bank {
    lock: LwLock,
    page_numbers: Cell<Copies>,
    use_counts: Line,
    last_used: Cell<u32>,
}

/// One log's locks.
pub struct Slru {
    log: Log,
    banks: Vec<Bank>,
    io: Vec<LwLock>,
    /// The line of the newest page that is being written to.
    entries: Line,
    entries_seen: Cell<Copies>,
}

impl Slru {
    pub fn new(log: Log, buffers: &SlruBuffers) -> Self {
        let (bank_tranche, buffer_tranche) = log.tranches();
        let bank = |_| Bank {
            lock: LwLock::new(bank_tranche),
            page_numbers: Cell::default(),
            use_counts: Line::default(),
            last_used: Cell::default(),
        };
        Self {
            log,
            banks: (0..buffers[log].banks()).map(bank).collect(),
            io: buffers[log].buffers.iter().map(|_| LwLock::new(buffer_tranche)).collect(),
            entries: Line::default(),
            entries_seen: Cell::default(),
        }
    }

    #[inline]
    fn bank(&self, page: u32) -> &Bank {
        &self.banks[page as usize % self.banks.len()]
    }

    #[inline]
    pub fn lock_for(&self, page: u32) -> &LwLock {
        &self.bank(page).lock
    }

    /// Finds a page's buffer, under the lock, if it is ready. As in `SlruRecentlyUsed`, even a
    /// reader writes the use counts, unless its page is the one that was used last.
    #[inline]
    fn search(&self, me: &Backend<'_>, page: u32) -> Option<usize> {
        let bank = self.bank(page);
        me.read_written(&bank.page_numbers, 1);
        if bank.last_used.replace(page) == page {
            me.read_line(&bank.use_counts);
        } else {
            me.write_line_ahead(&bank.use_counts);
        }
        let (index, is_ready) = me.db_mut().slrus[self.log].find(page)?;
        is_ready.then_some(index)
    }

    /// Reads an entry, with the lock in `mode`. Shared, it follows `SimpleLruReadPage_ReadOnly`.
    pub async fn read(&self, me: &Backend<'_>, page: u32, mode: Mode) {
        if !me.clock_on() {
            return me.db_mut().slrus[self.log].note(Use::Read(page));
        }
        let mut held = self.lock_for(page).acquire(me.locker(), mode).await;
        if self.search(me, page).is_none() {
            held = Box::pin(self.load_for_reader(me, page, held, mode)).await;
        }
        me.work(self.log.operations()[0]);
        if page == me.db().slrus[self.log].latest {
            me.read_written(&self.entries_seen, 1);
        } else {
            me.stall(Overhead::MemoryStall, me.machine.topology.interleaved_dram);
        }
        held.release(me.locker()).await;
    }

    async fn load_for_reader<'l>(
        &'l self,
        me: &Backend<'_>,
        page: u32,
        mut held: Held<'l>,
        mode: Mode,
    ) -> Held<'l> {
        if mode == Mode::Shared {
            held.release(me.locker()).await;
            held = self.lock_for(page).acquire(me.locker(), Mode::Exclusive).await;
        }
        self.load(me, page, held, true).await.1
    }

    /// Writes an entry, under a hold of its own.
    pub async fn write(&self, me: &Backend<'_>, page: u32) {
        let held = self.lock_for(page).acquire(me.locker(), Mode::Exclusive).await;
        self.write_under(me, page, held).await.release(me.locker()).await;
    }

    /// Writes an entry. The caller holds the page's lock exclusively.
    pub async fn write_under<'l>(
        &'l self,
        me: &Backend<'_>,
        page: u32,
        held: Held<'l>,
    ) -> Held<'l> {
        if !me.clock_on() {
            me.db_mut().slrus[self.log].note(Use::Write(page));
            return held;
        }
        let (index, held) = match self.search(me, page) {
            Some(index) => (index, held),
            None => Box::pin(self.load(me, page, held, true)).await,
        };
        me.db_mut().slrus[self.log].buffers[index].dirty = true;
        me.work(self.log.operations()[1]);
        me.write_line_ahead(&self.entries); // Only the lock's holder writes it, so nobody queues.
        self.entries_seen.set(Copies::written_at(me.place()));
        held
    }

    /// Begins a new page, as `ExtendCLOG` and its kin do.
    pub async fn zero_page(&self, me: &Backend<'_>, page: u32) {
        let mut held = self.lock_for(page).acquire(me.locker(), Mode::Exclusive).await;
        if me.clock_on() {
            let index;
            (index, held) = self.load(me, page, held, false).await;
            let pages = &mut me.db_mut().slrus[self.log];
            (pages.latest, pages.buffers[index].dirty) = (page, true);
        } else {
            me.db_mut().slrus[self.log].note(Use::Begin(page));
        }
        if let Some(kind) = self.log.zero_page_record() {
            let page_number_bytes = if me.features().slru_banks { 8 } else { 4 };
            me.log(None, &Record::new(kind, page_number_bytes)).await;
        }
        held.release(me.locker()).await;
    }

    /// Follows `SimpleLruReadPage`, or `SimpleLruZeroPage` unless `from_disk`. The caller holds the
    /// lock exclusively; it is given up during I/O and is held again on return.
    async fn load<'l>(
        &'l self,
        me: &Backend<'_>,
        page: u32,
        mut held: Held<'l>,
        from_disk: bool,
    ) -> (usize, Held<'l>) {
        loop {
            let (index, buffer) = {
                let pages = &mut me.db_mut().slrus[self.log];
                let index = pages.find(page).map_or_else(|| pages.victim(page), |(index, _)| index);
                (index, pages.buffers[index])
            };
            if buffer.busy {
                held.release(me.locker()).await;
                self.io[index].acquire(me.locker(), Mode::Shared).await.release(me.locker()).await;
                held = self.lock_for(page).acquire(me.locker(), Mode::Exclusive).await;
            } else if buffer.page == Some(page) {
                return (index, held);
            } else if buffer.dirty {
                held = self.transfer(me, page, index, buffer.page, held).await;
            } else if from_disk {
                // Choosing the victim reads every buffer's counter, which lookups keep changing.
                let lines = me.db().slrus[self.log].bank_size.div_ceil(16);
                (0..lines).for_each(|_| me.read_line(&self.bank(page).use_counts));
                held = self.transfer(me, page, index, Some(page), held).await;
            } else {
                me.db_mut().slrus[self.log].buffers[index].page = Some(page);
            }
        }
    }

    /// Reads `contents` into a buffer or writes them out, without holding `page`'s bank meanwhile.
    async fn transfer<'l>(
        &'l self,
        me: &Backend<'_>,
        page: u32,
        index: usize,
        contents: Option<u32>,
        held: Held<'l>,
    ) -> Held<'l> {
        {
            let buffer = &mut me.db_mut().slrus[self.log].buffers[index];
            (buffer.page, buffer.dirty, buffer.busy) = (contents, false, true);
        }
        self.rewrite_directory(me, page);
        let io = self.io[index].acquire(me.locker(), Mode::Exclusive).await;
        held.release(me.locker()).await;
        me.work(self.log.operations()[2]);
        let held = self.lock_for(page).acquire(me.locker(), Mode::Exclusive).await;
        me.db_mut().slrus[self.log].buffers[index].busy = false;
        self.rewrite_directory(me, page);
        io.release(me.locker()).await;
        held
    }

    /// A change to a buffer's state takes the line from every socket that has been searching it.
    fn rewrite_directory(&self, me: &Backend<'_>, page: u32) {
        let ours = Copies::written_at(me.place());
        if self.bank(page).page_numbers.replace(ours) != ours && me.machine.profile.chiplets() > 1 {
            me.stall(Overhead::LineTransfer, me.machine.topology.far_transfer);
        }
    }
}
