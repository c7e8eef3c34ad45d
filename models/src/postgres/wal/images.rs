//! `wal_compression`, after `XLogCompressBackupBlock`.
//!
//! A page's bytes are made again from what is on it, and compressed. That takes about as long as it
//! takes the server, so once a relation has had many images only a sample is, and the others shrink
//! as the latest samples did. A page of a free space map or a visibility map counts as all zeros.

use pgsim_workload::Settings;

use super::record::{OTHER_FORK, Record};
use crate::accounts::Op;
use crate::postgres::compression::{Method, zstd};
use crate::postgres::database::Contents;
use crate::postgres::ids::{BLOCK_SIZE, Block, RelationId};
use crate::postgres::{Backend, Database, toast};

/// A relation's first so many images are all compressed, and then one in `SAMPLE_INTERVAL`.
const EXACT_IMAGES: u64 = 256;
const SAMPLE_INTERVAL: u64 = 7;
/// What is left of the earlier samples' weight after each new one.
const MEMORY: f64 = 63.0 / 64.0;
/// A compressed image states the length of the free space that it leaves out.
const HOLE_LENGTH_BYTES: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageMethod {
    AsForValues(Method),
    Zstd,
}

impl ImageMethod {
    pub fn of(settings: &Settings) -> Option<Self> {
        let method = match settings.text("wal_compression") {
            Some("zstd") => Self::Zstd,
            name => Self::AsForValues(name.and_then(Method::named).unwrap_or(Method::Pglz)),
        };
        (settings.bool("wal_compression") == Some(true)).then_some(method)
    }

    fn try_on(self, image: &[u8]) -> Sizes {
        let (compressed, examined) = match self {
            Self::Zstd => (Some(zstd::compressed_len(image)), image.len()),
            Self::AsForValues(method) => {
                let trial = method.compress(image);
                (trial.output.map(|bytes| bytes.len()), trial.examined)
            }
        };
        let raw = image.len() as u32;
        let header = if raw < BLOCK_SIZE { HOLE_LENGTH_BYTES } else { 0 };
        let logged = compressed.map_or(raw, |length| raw.min(length as u32 + header));
        Sizes { raw: raw.into(), logged: logged.into(), examined: examined as f64 }
    }
}

/// In bytes, of one image or summed over several.
#[derive(Clone, Copy, Debug, Default)]
struct Sizes {
    raw: f64,
    logged: f64,
    examined: f64,
}

/// How a relation's images have been compressing.
#[derive(Clone, Copy, Debug, Default)]
pub struct ImageSamples {
    images: u64,
    recent: Sizes,
}

impl ImageSamples {
    /// `measure` is called if the image is to be a sample.
    fn next(&mut self, measure: impl FnOnce() -> Sizes) -> Sizes {
        self.images += 1;
        if self.images > EXACT_IMAGES && !self.images.is_multiple_of(SAMPLE_INTERVAL) {
            return self.recent;
        }
        let (sample, recent) = (measure(), &mut self.recent);
        recent.raw = MEMORY * recent.raw + sample.raw;
        recent.logged = MEMORY * recent.logged + sample.logged;
        recent.examined = MEMORY * recent.examined + sample.examined;
        sample
    }
}

impl Database {
    fn image(&self, id: RelationId, block: Block) -> Vec<u8> {
        let page = match &self.relation(id).contents {
            // A file that is still being written may not have the catalog's columns yet.
            Contents::Heap(heap)
                if block < heap.pages() && !self.transactions.is_running(heap.created_by) =>
            {
                let table = self.catalog.tables.get(&id);
                heap.image(block, table.map_or(&toast::CHUNK_TYPES, |table| &table.types))
            }
            Contents::BTree(tree) if block < tree.pages() => tree.image_bytes(block),
            _ => return vec![0; BLOCK_SIZE as usize],
        };
        page.finish(self.wal.inserted.0 as u32)
    }
}

impl Backend<'_> {
    /// The record with the images that are due at their compressed lengths.
    pub(super) fn compress_images(
        &self,
        id: RelationId,
        record: &Record,
        method: ImageMethod,
    ) -> Record {
        let (mut record, db) = (record.clone(), &mut *self.db_mut());
        for change in &mut record.changes {
            let is_due =
                db.relation(id).logged && db.wal.needs_image(&db.relation(id).pages, change.block);
            let Some(length) = change.image.as_mut().filter(|_| is_due) else { continue };
            let mut samples = db.relation(id).image_samples;
            let measure = || method.try_on(&db.image(id, change.block));
            let sizes = if change.block == OTHER_FORK { measure() } else { samples.next(measure) };
            db.relation_mut(id).image_samples = samples;
            let share = f64::from(*length) / sizes.raw;
            *length = (sizes.logged * share).round() as u32;
            let examined = sizes.examined * share;
            match method {
                ImageMethod::AsForValues(method) => {
                    method.charge_compression(self, examined as usize)
                }
                ImageMethod::Zstd => self.work_part(Op::ZstdCompress, examined / 1024.0, 1),
            }
        }
        record
    }
}
