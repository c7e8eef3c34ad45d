//! Estimates the memory that a command will need, from a sample of its rows, before it begins.
//!
//! The limit is a parameter and not what the host has, so that the same input is refused everywhere.

use pgsim_workload::Refusal;

use super::formula::{Formula, Step};
use super::survey;
use crate::postgres::Backend;
use crate::postgres::catalog::{Index, Table};
use crate::postgres::commands::build;
use crate::postgres::database::Contents;
use crate::postgres::datum::{Type, Value, layout};
use crate::postgres::expr::{Detached, Expr};
use crate::postgres::heap::{self, Item, Packing};
use crate::postgres::ids::Block;

const SAMPLED_ROWS: u64 = 256;
const VALUE: f64 = size_of::<Value>() as f64;
/// What every page of a relation takes: its slot, its place in the directory, and its maps.
const PAGE: f64 = 20.0;
/// An index entry without its values: its item, and what the build sorts.
const ENTRY: f64 = 48.0;
/// An index page that is not a recipe's, with a few hundred entries.
const STORED_INDEX_PAGE: f64 = 12_000.0;
/// A listed row's length, and its share of the runs.
const LISTED_ROW: f64 = 2.0;
/// A picked row's number, while its list is copied.
const PICKED_ROW: f64 = 8.0;
/// What the allocator adds to a value that is behind a pointer.
const ALLOCATION: f64 = 32.0;
/// Vectors are not full.
const SLACK: f64 = 1.25;

/// What the relations hold, but for the values behind pointers.
fn in_use(me: &Backend<'_>) -> f64 {
    let of = |contents: &Contents| match contents {
        Contents::Heap(heap) => heap.stored_rows() as f64 * bare_row(heap.width()),
        Contents::BTree(tree) => tree.stored_pages() as f64 * STORED_INDEX_PAGE,
        _ => 0.0,
    };
    me.db().relations.iter().map(|it| f64::from(it.blocks()) * PAGE + of(&it.contents)).sum()
}

fn bare_row(columns: usize) -> f64 {
    (size_of::<Item>() as f64 + VALUE * columns as f64) * SLACK
}

fn fits(me: &Backend<'_>, bytes: f64) -> bool {
    in_use(me) + bytes <= me.server.memory_limit.0 as f64
}

/// Whether so many rows can be chosen among, or sorted by so many keys.
pub fn may_pick(me: &Backend<'_>, rows: u64, keys: usize) -> bool {
    fits(me, rows as f64 * (PICKED_ROW + (VALUE + ALLOCATION) * keys as f64))
}

/// A sum of what a command will have to keep, and the largest part's name.
#[derive(Default)]
pub struct Estimate {
    bytes: f64,
    largest: (f64, String),
}

impl Estimate {
    fn add(&mut self, bytes: f64, what: impl FnOnce() -> String) {
        self.bytes += bytes;
        if bytes > self.largest.0 {
            self.largest = (bytes, what());
        }
    }

    /// The pages of a recipe, and each index that cannot be one.
    pub fn recipe(&mut self, table: &Table, formula: &Formula) {
        let (sample, rows) = (Sample::of(formula), formula.rows);
        let length = sample.mean(|row| survey::aligned_length(table, row).into()) as u32;
        let pages = rows as f64 / f64::from(heap::rows_per_page(length, table.fillfactor));
        let per_page = if pages < f64::from(Block::MAX / 2) { PAGE } else { f64::MAX / pages };
        self.add(pages * per_page, || format!("the {pages:.0} pages of \"{}\"", table.name));
        let is_stored = |index: &&Index| formula.index_recipe(index, &Packing::default()).is_none();
        table.indexes.iter().filter(is_stored).for_each(|index| self.index(index, &sample, rows));
    }

    /// So many rows like the sample's, and their entries in the table's indexes.
    pub fn rows(&mut self, table: &Table, sample: &Sample, rows: u64) {
        let behind = |row: &[Value]| {
            let own =
                row.iter().zip(&table.types).zip(&sample.is_own).filter(|(_, is_own)| **is_own);
            own.map(|((value, ty), _)| behind_pointer(ty, value)).sum()
        };
        let bytes = rows as f64 * (bare_row(table.columns.len()) + sample.mean(behind));
        self.add(bytes, || format!("{rows} rows of \"{}\"", table.name));
        table.indexes.iter().for_each(|index| self.index(index, sample, rows));
    }

    pub fn index(&mut self, index: &Index, sample: &Sample, rows: u64) {
        let entry = |row: &[Value]| {
            let mut key = Vec::new();
            let is_entered = index.is_btree && build::push_key(index, row, &mut key) == Ok(true);
            let values = key.iter().zip(&index.shape.types);
            let bytes: f64 =
                values.map(|(value, ty)| 2.0 * VALUE + behind_pointer(ty, value)).sum();
            if is_entered { ENTRY + bytes } else { 0.0 }
        };
        let mean = if sample.rows.is_empty() { ENTRY + 2.0 * VALUE } else { sample.mean(entry) };
        self.add(rows as f64 * mean, || format!("{rows} entries of \"{}\"", index.name));
    }

    /// The headers of so many of a recipe's rows, which a change gives items of their own.
    pub fn headers(&mut self, table: &Table, rows: u64) {
        self.add(rows as f64 * bare_row(0), || {
            format!("{rows} changed rows of \"{}\"", table.name)
        });
    }

    /// So many keys, in a hash table.
    pub fn keys(&mut self, table: &Table, columns: usize, rows: u64) {
        let bytes = rows as f64 * (2.0 * ALLOCATION + VALUE * columns as f64);
        self.add(bytes, || format!("the {rows} keys of \"{}\"", table.name));
    }

    /// Whether there is room besides to list the lengths of so many rows.
    pub fn may_list(&self, me: &Backend<'_>, rows: u64) -> bool {
        u32::try_from(rows).is_ok() && fits(me, self.bytes + rows as f64 * LISTED_ROW)
    }

    pub fn check(&self, me: &Backend<'_>) -> Result<(), Refusal> {
        const GB: f64 = (1_u64 << 30) as f64;
        let (needed, limit) = (in_use(me) + self.bytes, me.server.memory_limit.as_f64() / GB);
        if fits(me, self.bytes) {
            return Ok(());
        } else if needed > u64::MAX as f64 {
            let message = format!("{} are more than a table can have", self.largest.1);
            return Err(Refusal::new(message, "load fewer rows"));
        }
        Err(Refusal::new(
            format!(
                "storing {} would take about {:.2} GB of memory, and engine.memory is {limit:.2} GB",
                self.largest.1,
                needed / GB
            ),
            format!(
                "use fewer rows, or --set engine.memory={:.0}GB if there is so much; one \
                 generate_series into an empty table, indexed only by an ascending key, takes almost none",
                (needed / GB).ceil()
            ),
        ))
    }
}

fn behind_pointer(ty: &Type, value: &Value) -> f64 {
    match value {
        Value::Text(_) | Value::Bytes(_) | Value::Uuid(_) | Value::Jsonb(_) | Value::Array(_) => {
            ALLOCATION + layout::value_len(ty, value) as f64
        }
        _ => 0.0,
    }
}

/// Some of a load's rows. The default knows of none.
#[derive(Default)]
pub struct Sample {
    rows: Vec<Vec<Value>>,
    /// For each column, whether every row has a value of its own, where a constant would be shared.
    is_own: Vec<bool>,
}

impl Sample {
    /// The rows are spread by the golden ratio, so that they keep step with no modulus.
    pub fn of(formula: &Formula) -> Self {
        let row = |n: u64| {
            let place =
                u128::from(n.wrapping_mul(0x9E37_79B9_7F4A_7C15)) * u128::from(formula.rows);
            let mut row = Vec::new();
            formula.row((place >> 64) as u64, &mut row).ok().map(|()| row)
        };
        let is_own = |slot: &usize| !matches!(formula.step(*slot), Step::Constant(_));
        let rows = (0..SAMPLED_ROWS.min(formula.rows)).filter_map(row).collect();
        Self { rows, is_own: formula.columns.iter().map(is_own).collect() }
    }

    /// Of the rows that a table was loaded with, if it has a recipe.
    pub fn of_table(me: &Backend<'_>, table: &Table) -> Self {
        super::Loaded::of(me, table).map(|loaded| Self::of(&loaded.formula)).unwrap_or_default()
    }

    fn mean(&self, figure: impl Fn(&[Value]) -> f64) -> f64 {
        self.rows.iter().map(|row| figure(row)).sum::<f64>() / self.rows.len().max(1) as f64
    }

    /// The part of the rows of which a condition is true.
    pub fn share(&self, condition: &Expr) -> f64 {
        self.mean(|row| f64::from(condition.is_true(row, &mut Detached) == Ok(true)))
    }
}

/// About how many rows a table has.
pub fn row_count(me: &Backend<'_>, table: &Table) -> u64 {
    let db = me.db();
    let heap = db.relation(table.id).heap();
    heap.recipe().map_or(0, |recipe| recipe.rows) + heap.stored_rows()
}
