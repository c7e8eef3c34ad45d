//! Which of a log's pages are in memory.
//!
//! With the clock off a log has no buffers, and only notes which pages are used. A run plays those
//! notes back into as many buffers as it has, so runs that differ in that can share one ageing.

use std::ops::{Index, IndexMut};

use pgsim_workload::Settings;

use super::{BUFFERS_PER_BANK, Log};
use crate::layered::{Layered, Share};
use crate::postgres::Features;

/// What was done to a log with the clock off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Use {
    Read(u32),
    Write(u32),
    Begin(u32),
    Checkpoint,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Buffer {
    pub page: Option<u32>,
    last_used: u64,
    pub dirty: bool,
    /// Being read or written, by a process that holds the buffer's own lock.
    pub busy: bool,
}

/// One log's buffers.
#[derive(Clone)]
pub struct Pages {
    pub(super) buffers: Vec<Buffer>,
    pub(super) bank_size: usize,
    pub(super) latest: u32,
    uses: u64,
    /// By page, modulo its length: the buffer that had such a page last.
    guesses: Vec<u32>,
    notes: Layered<Use>,
}

impl Pages {
    fn new(count: u32, has_banks: bool) -> Self {
        let bank_size = if has_banks { BUFFERS_PER_BANK.min(count) } else { count };
        let mut buffers = vec![Buffer::default(); (count - count % bank_size) as usize];
        buffers[0].page = Some(0);
        Self {
            buffers,
            bank_size: bank_size as usize,
            latest: 0,
            uses: 0,
            guesses: vec![0; (4 * count as usize).next_power_of_two()],
            notes: Layered::default(),
        }
    }

    pub(super) fn banks(&self) -> usize {
        self.buffers.len() / self.bank_size
    }

    fn bank(&self, page: u32) -> std::ops::Range<usize> {
        let first = page as usize % self.banks() * self.bank_size;
        first..first + self.bank_size
    }

    /// The buffer that holds `page`, and whether it is ready to use.
    pub(super) fn find(&mut self, page: u32) -> Option<(usize, bool)> {
        let class = page as usize & (self.guesses.len() - 1);
        let mut index = self.guesses[class] as usize;
        if self.buffers[index].page != Some(page) {
            index = self.bank(page).find(|index| self.buffers[*index].page == Some(page))?;
            self.guesses[class] = index as u32;
        }
        self.uses += 1;
        self.buffers[index].last_used = self.uses;
        Some((index, !self.buffers[index].busy))
    }

    /// Follows `SlruSelectLRUPage`: the least recently used, but never the page being filled.
    pub(super) fn victim(&self, page: u32) -> usize {
        let rank = |index: &usize| {
            let buffer = &self.buffers[*index];
            let is_latest = buffer.page == Some(self.latest);
            u64::from(is_latest) << 63 | u64::from(buffer.busy) << 62 | buffer.last_used
        };
        self.bank(page).min_by_key(rank).expect("a bank has buffers")
    }

    /// Most uses are of the page that was used last, and change nothing.
    #[inline]
    pub(super) fn note(&mut self, new: Use) {
        let last = (self.notes.len() as u32).checked_sub(1).map(|last| self.notes[last]);
        match (last, new) {
            (Some(Use::Write(last)), Use::Read(page)) if last == page => {}
            _ if last == Some(new) => {}
            _ => _ = self.notes.push(new),
        }
    }

    fn play_back(&mut self, noted: Use) {
        match noted {
            Use::Read(page) => _ = self.bring_in(page),
            Use::Write(page) => self.bring_in(page).dirty = true,
            Use::Begin(page) => (self.bring_in(page).dirty, self.latest) = (true, page),
            Use::Checkpoint => self.buffers.iter_mut().for_each(|buffer| buffer.dirty = false),
        }
    }

    fn bring_in(&mut self, page: u32) -> &mut Buffer {
        let index = self.find(page).map_or_else(|| self.victim(page), |(index, _)| index);
        if self.buffers[index].page != Some(page) {
            self.uses += 1;
            self.buffers[index] =
                Buffer { page: Some(page), last_used: self.uses, ..Buffer::default() };
        }
        &mut self.buffers[index]
    }
}

/// The buffers of every [`Log`].
#[derive(Clone)]
pub struct SlruBuffers([Pages; Log::ALL.len()]);

impl SlruBuffers {
    pub fn new(features: &Features, settings: &Settings, shared_buffers: u32) -> Self {
        let count = |log: Log| log.buffers(features, settings, shared_buffers);
        Self(Log::ALL.map(|log| Pages::new(count(log), features.slru_banks)))
    }

    /// Starts again with buffers of these sizes, and plays the notes back into them.
    pub fn refill(&mut self, features: &Features, settings: &Settings, shared_buffers: u32) {
        let noted = std::mem::replace(self, Self::new(features, settings, shared_buffers));
        for (pages, noted) in self.0.iter_mut().zip(&noted.0) {
            noted.notes.iter().for_each(|it| pages.play_back(*it));
        }
    }

    /// How many of a log's pages fit.
    pub fn capacity(&self, log: Log) -> usize {
        self[log].buffers.len()
    }

    /// A checkpoint writes every page out.
    pub fn clean(&mut self) {
        for pages in &mut self.0 {
            pages.play_back(Use::Checkpoint);
            pages.note(Use::Checkpoint);
        }
    }

    pub(crate) fn bulk(&mut self) -> impl Iterator<Item = &mut dyn Share> {
        self.0.iter_mut().map(|pages| &mut pages.notes as &mut dyn Share)
    }
}

impl Index<Log> for SlruBuffers {
    type Output = Pages;

    #[inline]
    fn index(&self, log: Log) -> &Pages {
        &self.0[log as usize]
    }
}

impl IndexMut<Log> for SlruBuffers {
    #[inline]
    fn index_mut(&mut self, log: Log) -> &mut Pages {
        &mut self.0[log as usize]
    }
}
