//! Joins a query's sources, as loops within loops.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::rows::Rows;
use super::scan::TableCursor;
use super::{Run, Values};
use crate::accounts::Op;
use crate::postgres::Backend;
use crate::postgres::datum::{SqlError, Value};
use crate::postgres::expr::Series;
use crate::postgres::query::plan::{HashJoin, Level, Scan, SelectPlan, Term};

pub struct Join<'a> {
    plan: &'a SelectPlan,
    has_begun: bool,
    /// One for each level that is open, outermost first.
    loops: SmallVec<[Loop<'a>; 1]>,
    /// The rows of the levels that are hashed, by level and key.
    hashed: Vec<Option<Hashed>>,
    /// The outer row's key, kept so that no lookup allocates.
    key: Values,
}

type Stored = Rc<[Vec<Value>]>;
type Hashed = FxHashMap<Values, Stored>;

struct Loop<'a> {
    cursor: Cursor<'a>,
    /// Whether the outer row has had a partner, real or made up.
    is_matched: bool,
}

#[expect(clippy::large_enum_variant, reason = "the large one is the common one")]
enum Cursor<'a> {
    Table(TableCursor<'a>),
    /// The query that is running, and those after it.
    Queries(Box<Rows<'a>>, &'a [SelectPlan]),
    Series(Series, i64),
    Values(std::slice::Iter<'a, Vec<Term>>),
    Stored(Stored, usize),
    Ended,
}

impl<'a> Join<'a> {
    #[inline]
    pub fn new(plan: &'a SelectPlan) -> Self {
        let (loops, hashed, key) = Default::default();
        Self { plan, has_begun: false, loops, hashed, key }
    }

    /// Finds the next row if the innermost loop [has it at hand](TableCursor::next_at_hand).
    #[inline]
    pub fn next_at_hand(&mut self, run: &mut Run<'a, '_>) -> Result<bool, SqlError> {
        match (&self.plan.levels[self.loops.len().saturating_sub(1)..], self.loops.last_mut()) {
            ([innermost], Some(open)) => open.next_at_hand(run, innermost),
            _ => Ok(false),
        }
    }

    #[inline]
    pub async fn next(&mut self, run: &mut Run<'a, '_>) -> Result<bool, SqlError> {
        let levels = &self.plan.levels;
        let mut has_row =
            !std::mem::replace(&mut self.has_begun, true) && run.holds(&self.plan.gate).await?;
        loop {
            if has_row {
                let Some(level) = levels.get(self.loops.len()) else { return Ok(true) };
                let cursor = match &level.hash {
                    Some(hash) => self.look_up(run, level, hash).await?,
                    None => Cursor::open(run, level).await?,
                };
                self.loops.push(Loop { cursor, is_matched: false });
            }
            let Some(depth) = self.loops.len().checked_sub(1) else { return Ok(false) };
            let (open, level) = (&mut self.loops[depth], &levels[depth]);
            has_row = open.next_at_hand(run, level)? || open.next(run, level).await?;
            if !has_row {
                self.loops.truncate(depth);
            }
        }
    }

    /// The rows that have the outer row's key. The table is built when it is first needed.
    async fn look_up(
        &mut self,
        run: &mut Run<'a, '_>,
        level: &'a Level,
        hash: &HashJoin,
    ) -> Result<Cursor<'a>, SqlError> {
        self.hashed.resize_with(self.plan.levels.len(), || None);
        let table = match &mut self.hashed[self.loops.len()] {
            Some(table) => table,
            unbuilt => unbuilt.insert(Box::pin(hash_rows(run, level, hash)).await?),
        };
        run.me.work(Op::HashRow);
        run.put_values(hash.outer.iter(), &mut self.key).await?;
        Ok(table.get(&self.key).map_or(Cursor::Ended, |rows| Cursor::Stored(rows.clone(), 0)))
    }

    /// For a join that stops early.
    #[inline]
    pub async fn close(&mut self, me: &Backend<'_>) {
        for open in self.loops.iter_mut().rev() {
            match &mut open.cursor {
                Cursor::Table(cursor) => cursor.close(me).await,
                Cursor::Queries(rows, _) => Box::pin(rows.close(me)).await,
                _ => {}
            }
        }
        self.loops.clear();
    }
}

async fn hash_rows<'a>(
    run: &mut Run<'a, '_>,
    level: &'a Level,
    hash: &HashJoin,
) -> Result<Hashed, SqlError> {
    let (mut cursor, mut table) =
        (Cursor::open(run, level).await?, FxHashMap::<_, Vec<_>>::default());
    while cursor.next(run, level).await? {
        if run.holds(&level.filter).await? {
            run.me.work(Op::HashRow);
            let key = run.values(&hash.inner).await?;
            table.entry(key).or_default().push(run.frame[level.slots.clone()].to_vec());
        }
    }
    table.retain(|key: &Values, _| !key.iter().any(Value::is_null));
    Ok(table.into_iter().map(|(key, rows)| (key, rows.into())).collect())
}

impl<'a> Loop<'a> {
    #[inline]
    fn next_at_hand(&mut self, run: &mut Run<'a, '_>, level: &Level) -> Result<bool, SqlError> {
        let passes_all = level.filter.is_empty() && level.after_outer.is_none();
        match &mut self.cursor {
            Cursor::Table(cursor) if passes_all => cursor.next_at_hand(run),
            _ => Ok(false),
        }
    }

    #[inline]
    async fn next(&mut self, run: &mut Run<'a, '_>, level: &'a Level) -> Result<bool, SqlError> {
        let filter = level.hash.as_ref().map_or(&level.filter, |hash| &hash.filter);
        loop {
            if self.cursor.next(run, level).await? {
                if !filter.is_empty() && !run.holds(filter).await? {
                    continue;
                }
            } else if level.after_outer.is_some() && !self.is_matched {
                self.cursor = Cursor::Ended;
                run.frame[level.slots.clone()].fill(Value::Null);
            } else {
                return Ok(false);
            }
            self.is_matched = true;
            let last_filter = level.after_outer.as_deref().unwrap_or_default();
            if last_filter.is_empty() || run.holds(last_filter).await? {
                return Ok(true);
            }
        }
    }
}

impl<'a> Cursor<'a> {
    #[inline]
    async fn open(run: &mut Run<'a, '_>, level: &'a Level) -> Result<Self, SqlError> {
        Ok(match &level.scan {
            Scan::Table(scan) => Self::Table(TableCursor::open(run, scan).await?),
            Scan::Queries(queries) => {
                Self::Queries(Box::new(Rows::new(&queries[0])), &queries[1..])
            }
            Scan::Function(call) => Self::Series(Box::pin(run.series(call)).await?, 0),
            Scan::Values(rows) => Self::Values(rows.iter()),
            Scan::Cte(position) => Self::Stored(run.cte(*position).await?, 0),
        })
    }

    #[inline]
    async fn next(&mut self, run: &mut Run<'a, '_>, level: &Level) -> Result<bool, SqlError> {
        let slots = level.slots.clone();
        match self {
            Self::Table(cursor) => return cursor.next(run).await,
            Self::Queries(rows, later) => {
                while !Box::pin(rows.next(run)).await? {
                    let Some(query) = later.split_off_first() else { return Ok(false) };
                    **rows = Rows::new(query);
                }
                run.copy(rows.output_slots(), slots.start);
            }
            Self::Series(series, count) => {
                let Some(value) = series.next() else { return Ok(false) };
                *count += 1;
                run.frame[slots.end - 1] = Value::Int(*count);
                run.frame[slots.start] = value;
            }
            Self::Values(rows) => {
                let Some(row) = rows.next() else { return Ok(false) };
                for (slot, term) in slots.zip(row) {
                    run.frame[slot] = run.value(term).await?;
                }
            }
            Self::Stored(rows, position) => {
                let Some(row) = rows.get(*position) else { return Ok(false) };
                *position += 1;
                run.frame[slots].clone_from_slice(row);
            }
            Self::Ended => return Ok(false),
        }
        run.me.work(Op::ScanTuple);
        run.me.check_for_interrupts().await.map(|()| true)
    }
}
