//! The checkpointer, after `checkpointer.c` and `BufferSync`.
//!
//! A checkpoint begins by moving the redo point, from which every page's next change logs an image
//! again. It then writes the buffers that were dirty at that moment, pacing itself to end at
//! `checkpoint_completion_target` of the way to the next checkpoint, by time or by WAL, whichever is
//! further on. Last it has the OS make the files durable.

use std::cell::Cell;

use pgsim_core::{Nanos, ProcessId};
use pgsim_workload::Settings;

use super::Writeback;
use crate::accounts::WaitEvent;
use crate::postgres::ids::Lsn;
use crate::postgres::wal::SEGMENT;
use crate::postgres::wal::record::{Kind, Record};
use crate::postgres::{Backend, Features};

/// How long it rests when it is ahead of its schedule.
const NAP: Nanos = Nanos::from_millis(100);
const CHECKPOINT_RECORD_BYTES: u32 = 80;
const REDO_RECORD_BYTES: u32 = 4;

pub struct Checkpointer {
    timeout: Nanos,
    completion_target: f64,
    /// `CheckPointSegments`: how much WAL sets a checkpoint off.
    segments: u64,
    /// When the next timed checkpoint begins. Any checkpoint puts that off.
    due_at: Cell<Nanos>,
    /// Its process, while that sleeps between checkpoints.
    sleeping: Cell<Option<ProcessId>>,
}

impl Checkpointer {
    pub fn new(settings: &Settings, features: &Features) -> Self {
        let completion_target = settings.real("checkpoint_completion_target").unwrap_or(0.9);
        let cycles_kept =
            completion_target + if features.single_checkpoint_wal { 1.0 } else { 2.0 };
        let limit = settings.bytes("max_wal_size").unwrap_or(0) / SEGMENT;
        let timeout = Nanos::from_micros(settings.duration("checkpoint_timeout").unwrap_or(0));
        Self {
            timeout,
            due_at: Cell::new(timeout),
            completion_target,
            segments: ((limit as f64 / cycles_kept) as u64).max(1),
            sleeping: Cell::default(),
        }
    }

    #[inline]
    pub fn is_due_by_size(&self, me: &Backend<'_>) -> bool {
        me.db().wal.segments_since_checkpoint() >= self.segments
    }

    #[inline]
    pub fn wake_if_due(&self, me: &Backend<'_>) {
        if self.is_due_by_size(me) {
            self.sleeping.take().into_iter().for_each(|checkpointer| me.wake(checkpointer));
        }
    }

    pub async fn run(&self, me: &Backend<'_>) {
        let mut last_end = me.db().wal.inserted;
        loop {
            me.sync().await;
            while me.now() < self.due_at.get() && !self.is_due_by_size(me) {
                self.sleeping.set(Some(me.id()));
                me.idle_until(self.due_at.get()).await;
                self.sleeping.set(None);
            }
            self.due_at.set(me.now() + self.timeout);
            // An idle server is spared its timed checkpoints.
            if me.db().wal.inserted > last_end {
                let cause =
                    if self.is_due_by_size(me) { "max_wal_size" } else { "checkpoint_timeout" };
                last_end =
                    me.server.background.record(me, cause, None, self.checkpoint(me, true)).await;
            }
        }
    }

    /// Returns the end of its record if nothing else was logged meanwhile, and else its start.
    pub async fn checkpoint(&self, me: &Backend<'_>, is_paced: bool) -> Lsn {
        self.due_at.set(me.now() + self.timeout);
        me.db_mut().wal.begin_checkpoint();
        if me.features().checkpoint_redo_record {
            me.log(None, &Record::new(Kind::CheckpointRedo, REDO_RECORD_BYTES)).await;
        }
        let (started, redo) = (me.now(), me.db().wal.inserted);
        me.db_mut().slrus.clean();
        let mut dirty: Vec<_> =
            me.db().buffers.dirty().filter(|(_, page)| me.db().relation(page.0).logged).collect();
        if me.features().sorted_checkpoints {
            dirty.sort_unstable_by_key(|(_, page)| *page);
        }
        let mut writeback = Writeback::new(me, "checkpoint_flush_after");
        for (done, (buffer, page)) in (1..).zip(&dirty) {
            if me.db().buffers.get(*buffer).page == Some(*page) {
                writeback.write(me, *buffer).await;
            }
            let by_time = (me.now() - started).seconds() / self.timeout.seconds();
            let by_wal =
                (me.db().wal.inserted.0 - redo.0) as f64 / (self.segments * SEGMENT) as f64;
            if is_paced
                && f64::from(done) / dirty.len() as f64 * self.completion_target
                    >= by_time.max(by_wal)
            {
                me.block_until(WaitEvent::Idle, me.now() + NAP).await;
            }
        }
        if me.server.config.fsync {
            me.server.buffers.files.sync(me).await;
        }
        let was_idle = me.db().wal.inserted == redo;
        let bytes = CHECKPOINT_RECORD_BYTES + 8 * u32::from(me.features().checkpoint_full_xid);
        me.log(None, &Record::new(Kind::CheckpointOnline, bytes)).await;
        let end = me.db().wal.inserted;
        me.flush_wal(end).await;
        if was_idle { end } else { redo }
    }
}
