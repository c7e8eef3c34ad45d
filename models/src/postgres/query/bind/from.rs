//! Binds `FROM` lists.

use pgsim_workload::Refusal;
use pgsim_workload::sql::{self, JoinKind, JoinOn};

use super::{Binder, Named, Reach};
use crate::postgres::datum::Type;
use crate::postgres::expr::{self, CompareOp, Expr};
use crate::postgres::locks::LockMode;
use crate::postgres::query::tree::{Placed, Select, Slot, Source, SourceKind};

/// The planner's work grows with the cube of this.
const MAX_SOURCES: usize = 32;

type Columns = Vec<(String, Type)>;

fn renamed(mut columns: Columns, alias: &sql::Alias) -> Result<Columns, Refusal> {
    if alias.columns.len() > columns.len() {
        let message = format!("\"{}\" has only {} columns to name", alias.name, columns.len());
        return Err(Refusal::new(message, "remove the extra names"));
    }
    columns.iter_mut().zip(&alias.columns).for_each(|((name, _), new)| name.clone_from(new));
    Ok(columns)
}

impl Binder<'_, '_> {
    /// Adds the members to `select`, and their columns to the current level.
    pub(super) fn join_all(
        &mut self,
        items: &[sql::FromItem],
        select: &mut Select,
    ) -> Result<(), Refusal> {
        if items.len() > MAX_SOURCES {
            let message = format!("a join of more than {MAX_SOURCES} tables is not modelled");
            return Err(Refusal::new(message, "split the query"));
        }
        for item in items {
            let earlier = self.level().columns.len();
            let mut source = self.source(item)?;
            let on = match &item.on {
                JoinOn::Always => Vec::new(),
                JoinOn::Condition(condition) => self.conditions(Some(condition))?,
                JoinOn::Using(names) => self.merge(names, earlier, item.join)?,
                JoinOn::Natural => {
                    let names = self.shared_names(earlier);
                    self.merge(&names, earlier, item.join)?
                }
            };
            match (item.join, &mut select.sources[..]) {
                (JoinKind::Inner, _) => select.conditions.extend(on),
                (JoinKind::Left, _) => source.outer = Some(on),
                (JoinKind::Right, [only]) => only.outer = Some(on),
                _ => {
                    let message =
                        "a FULL JOIN, or a RIGHT JOIN after another join, is not modelled";
                    return Err(Refusal::new(message, "write it with LEFT JOIN"));
                }
            }
            select.sources.push(source);
        }
        Ok(())
    }

    /// The names that the columns on both sides of `split` have.
    fn shared_names(&mut self, split: usize) -> Vec<String> {
        let (left, right) = self.level().columns.split_at(split);
        let is_plain = |column: &&Named| column.reach == Reach::Any;
        let is_shared =
            |column: &&Named| right.iter().filter(is_plain).any(|it| it.name == column.name);
        left.iter().filter(is_plain).filter(is_shared).map(|column| column.name.clone()).collect()
    }

    /// Binds `USING`. The right side's columns start at `split`; the merged ones move to the front.
    fn merge(
        &mut self,
        names: &[String],
        split: usize,
        join: JoinKind,
    ) -> Result<Vec<Expr>, Refusal> {
        let columns = &mut self.level().columns;
        let (left, right) = columns.split_at_mut(split);
        let (mut merged, mut conditions) = (Vec::new(), Vec::new());
        for name in names {
            let take = |side: &mut [Named]| {
                let at = side.iter().position(|c| c.name == *name && c.reach == Reach::Any);
                let known = side.iter().map(|column| &column.name);
                let at = at.ok_or_else(|| Refusal::unknown("column", name, known))?;
                side[at].reach = Reach::Qualified;
                Ok::<_, Refusal>(side[at].value.clone())
            };
            let (a, b) = (take(left)?, take(right)?);
            let value = if join == JoinKind::Right { b.clone() } else { a.clone() };
            merged.push(Named {
                relation: String::new(),
                name: name.clone(),
                value,
                reach: Reach::Any,
            });
            conditions.push(expr::compare(CompareOp::Eq, a, b)?);
        }
        columns.splice(..0, merged);
        Ok(conditions)
    }

    fn source(&mut self, item: &sql::FromItem) -> Result<Source, Refusal> {
        let (source, columns) = match &item.source {
            sql::Source::Table(name) => match self.cte(name)? {
                Some(cte) => cte,
                None => {
                    let placed = self.tree.open(&self.table(name)?, LockMode::AccessShare);
                    self.name_table(&placed, &item.alias.name, &item.alias.columns, Reach::Any);
                    return Ok(Source::table(&placed));
                }
            },
            sql::Source::Query { query, lateral } => {
                let hidden = (!lateral).then(|| std::mem::take(&mut self.level().columns));
                let select = self.subselect(query)?;
                self.level().columns.extend(hidden.into_iter().flatten());
                let (slots, columns) = (select.outputs.slots(), select.outputs.columns());
                (Source::new(SourceKind::Queries(vec![select]), slots), columns)
            }
            sql::Source::Function { name, args, with_ordinality } => {
                let function = self.set_function(name, args)?;
                let mut columns = vec![(item.alias.name.clone(), function.ty.clone())];
                columns.extend(with_ordinality.then(|| ("ordinality".into(), Type::Int8)));
                let slots = self.tree.allocate(columns.len());
                (Source::new(SourceKind::Function(function), slots), columns)
            }
        };
        self.name_columns(&item.alias.name, source.slots.start, renamed(columns, &item.alias)?);
        Ok(source)
    }

    fn cte(&mut self, name: &sql::Name) -> Result<Option<(Source, Columns)>, Refusal> {
        let found = self.ctes.iter().rfind(|(alias, _)| alias.name == name.name);
        let Some((alias, position)) = found.filter(|_| name.schema.is_none()) else {
            return Ok(None);
        };
        let cte = &mut self.tree.ctes[*position];
        if cte.statement.change.is_some() && cte.statement.outputs().names.is_empty() {
            let message = format!("\"{}\" has no RETURNING clause, and so no rows", alias.name);
            return Err(Refusal::new(message, "add one"));
        }
        cte.references += 1;
        let columns = renamed(cte.statement.outputs().columns(), alias)?;
        let slots = self.tree.allocate(columns.len());
        Ok(Some((Source::new(SourceKind::Cte(*position), slots), columns)))
    }

    pub(super) fn name_columns(&mut self, relation: &str, base: Slot, columns: Columns) {
        self.level().columns.extend((base..).zip(columns).map(|(slot, (name, ty))| Named {
            relation: relation.into(),
            name,
            value: (Expr::Column(slot), ty),
            reach: Reach::Any,
        }));
    }

    /// `ctid` is there too, as a bigint that sorts as a TID does.
    pub(super) fn name_table(
        &mut self,
        placed: &Placed,
        alias: &str,
        names: &[String],
        reach: Reach,
    ) {
        let table = &placed.table;
        let named = |name: &str, slot, ty: &Type, reach| Named {
            relation: alias.into(),
            name: name.into(),
            value: (Expr::Column(slot), ty.clone()),
            reach,
        };
        let mut names = names.iter();
        let columns = &mut self.level().columns;
        for ((column, ty), slot) in table.columns.iter().zip(&table.types).zip(placed.columns()) {
            if !column.dropped {
                columns.push(named(names.next().unwrap_or(&column.name), slot, ty, reach));
            }
        }
        if reach == Reach::Any {
            columns.push(named("ctid", placed.tid_slot(), &Type::Int8, Reach::ByName));
        }
    }
}
