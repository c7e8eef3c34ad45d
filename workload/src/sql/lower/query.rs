//! `SELECT` and `VALUES`.

use sqlparser::ast as sp;

use super::naming::column_name;
use super::{Lower, RECURSION, bare_name, each, name, parts};
use crate::Refusal;
use crate::sql::tokens::LOCK_STRENGTHS;
use crate::sql::*;

impl Lower {
    pub(super) fn subquery(self, query: &sp::Query) -> Parsed<Box<Query>> {
        let this = self.deeper(RECURSION)?;
        let mut lowered = this.set_expr(&query.body)?;
        // What is written outside a query's parentheses belongs to that query.
        lowered.with.splice(0..0, this.with(query)?);
        if let Some(order_by) = &query.order_by {
            let sp::OrderByKind::Expressions(keys) = &order_by.kind else {
                return Err(unsupported("ORDER BY ALL"));
            };
            only_once("ORDER BY", !lowered.order_by.is_empty())?;
            lowered.order_by = this.order_by(keys)?;
        }
        this.limits(query, &mut lowered)?;
        lowered.locking.extend(each(&query.locks, locking)?);
        Ok(lowered)
    }

    pub(super) fn with(self, query: &sp::Query) -> Parsed<Vec<Cte>> {
        let Some(with) = &query.with else { return Ok(Vec::new()) };
        if with.recursive {
            return Err(unsupported("WITH RECURSIVE"));
        }
        if let Some(name) = repeated(with.cte_tables.iter().map(|cte| &cte.alias.name.value)) {
            let message = format!("WITH defines \"{name}\" more than once");
            return Err(Refusal::new(message, "give each query its own name"));
        }
        each(&with.cte_tables, |cte| {
            Ok(Cte {
                alias: alias(Some(&cte.alias), ""),
                materialized: cte.materialized.map(|it| it == sp::CteAsMaterialized::Materialized),
                body: self.deeper(RECURSION)?.dml(&cte.query)?,
            })
        })
    }

    fn limits(self, query: &sp::Query, lowered: &mut Query) -> Parsed<()> {
        let (mut limit, offset) = match &query.limit_clause {
            Some(sp::LimitClause::LimitOffset { limit, offset, limit_by })
                if limit_by.is_empty() =>
            {
                (
                    self.optional(limit.as_ref())?,
                    self.optional(offset.as_ref().map(|it| &it.value))?,
                )
            }
            Some(_) => return Err(unsupported("this form of LIMIT")),
            None => (None, None),
        };
        if let Some(fetch) = &query.fetch {
            if fetch.with_ties {
                return Err(unsupported("FETCH .. WITH TIES"));
            }
            only_once("LIMIT", limit.is_some())?;
            limit = Some(self.optional(fetch.quantity.as_ref())?.unwrap_or(Expr::integer(1)));
        }
        only_once("LIMIT", limit.is_some() && lowered.limit.is_some())?;
        only_once("OFFSET", offset.is_some() && lowered.offset.is_some())?;
        lowered.limit = limit.or(lowered.limit.take());
        lowered.offset = offset.or(lowered.offset.take());
        Ok(())
    }

    fn set_expr(self, body: &sp::SetExpr) -> Parsed<Box<Query>> {
        let body = match body {
            sp::SetExpr::Query(query) => return self.subquery(query),
            sp::SetExpr::Select(select) => QueryBody::Select(self.select(select)?),
            sp::SetExpr::Values(values) => self.values(values)?,
            sp::SetExpr::SetOperation { op: sp::SetOperator::Union, set_quantifier, .. } => {
                self.deeper(RECURSION)?.union(body, *set_quantifier == sp::SetQuantifier::All)?
            }
            sp::SetExpr::SetOperation { op, .. } => return Err(unsupported(op)),
            _ => {
                let message = "INSERT, UPDATE and DELETE cannot be subqueries";
                return Err(Refusal::new(
                    message,
                    "move it to a WITH at the start of the statement",
                ));
            }
        };
        Ok(Box::new(body.into()))
    }

    fn values(self, values: &sp::Values) -> Parsed<QueryBody> {
        let rows = each(&values.rows, |row| self.exprs(row))?;
        if rows.iter().any(|row| row.is_empty() || row.len() != rows[0].len()) {
            let remedy = "give each row the same number of values, and at least one";
            return Err(Refusal::new("the rows of VALUES are empty or differ in length", remedy));
        }
        Ok(QueryBody::Values(rows))
    }

    /// A run of unions of one kind, in a loop.
    fn union(self, mut body: &sp::SetExpr, all: bool) -> Parsed<QueryBody> {
        let mut members = Vec::new();
        while let sp::SetExpr::SetOperation { left, op, set_quantifier, right } = body
            && *op == sp::SetOperator::Union
            && (*set_quantifier == sp::SetQuantifier::All) == all
        {
            members.push(&**right);
            body = left;
        }
        members.push(body);
        let queries = each(members.into_iter().rev(), |member| Ok(*self.set_expr(member)?))?;
        Ok(QueryBody::Union { all, queries })
    }

    fn select(self, select: &sp::Select) -> Parsed<Box<Select>> {
        if select.into.is_some() || !select.named_window.is_empty() {
            return Err(unsupported("WINDOW, or INTO inside another statement"));
        }
        if select.from.is_empty()
            && select.projection.iter().any(|item| matches!(item, sp::SelectItem::Wildcard(_)))
        {
            return Err(Refusal::new("SELECT * names no table", "add FROM and a table"));
        }
        let group_by = match &select.group_by {
            sp::GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => keys,
            _ => return Err(unsupported("this form of GROUP BY")),
        };
        Ok(Box::new(Select {
            distinct: match &select.distinct {
                None | Some(sp::Distinct::All) => None,
                Some(sp::Distinct::Distinct) => Some(Vec::new()),
                Some(sp::Distinct::On(keys)) => Some(self.exprs(keys)?),
            },
            items: self.items(&select.projection)?,
            from: self.from(&select.from)?,
            filter: self.optional(select.selection.as_ref())?,
            group_by: self.exprs(group_by)?,
            having: self.optional(select.having.as_ref())?,
        }))
    }

    pub(super) fn items(self, items: &[sp::SelectItem]) -> Parsed<Vec<SelectItem>> {
        use sp::SelectItemQualifiedWildcardKind::ObjectName;
        each(items, |item| match item {
            sp::SelectItem::Wildcard(_) => Ok(SelectItem::Wildcard(None)),
            sp::SelectItem::QualifiedWildcard(ObjectName(table), _) => {
                Ok(SelectItem::Wildcard(Some(bare_name(table)?)))
            }
            sp::SelectItem::UnnamedExpr(expr) => {
                Ok(SelectItem::Expr { expr: self.expr(expr)?, name: column_name(expr) })
            }
            sp::SelectItem::ExprWithAlias { expr, alias } => {
                Ok(SelectItem::Expr { expr: self.expr(expr)?, name: alias.value.clone() })
            }
            _ => Err(unsupported("the fields of a composite value")),
        })
    }

    pub(super) fn order_by(self, keys: &[sp::OrderByExpr]) -> Parsed<Vec<OrderBy>> {
        each(keys, |key| {
            let descending = match key.options.sort {
                None | Some(sp::OrderBySort::Asc) => false,
                Some(sp::OrderBySort::Desc) => true,
                Some(sp::OrderBySort::Using(_)) => return Err(unsupported("ORDER BY .. USING")),
            };
            let nulls_first = key.options.nulls_first.unwrap_or(descending);
            Ok(OrderBy { expr: self.expr(&key.expr)?, descending, nulls_first })
        })
    }

    pub(super) fn from(self, trees: &[sp::TableWithJoins]) -> Parsed<Vec<FromItem>> {
        let mut items = Vec::new();
        for tree in trees {
            let members = self.join_tree(tree)?;
            let keeps_right = |it: &FromItem| matches!(it.join, JoinKind::Right | JoinKind::Full);
            if !items.is_empty() && members.iter().any(keeps_right) {
                return Err(unsupported("a RIGHT or FULL JOIN after a comma"));
            }
            items.extend(members);
        }
        if items.len() > limits::JOINED {
            return Err(unsupported(format!("a join of more than {} tables", limits::JOINED)));
        }
        check_aliases(&items, None)?;
        Ok(items)
    }

    fn join_tree(self, tree: &sp::TableWithJoins) -> Parsed<Vec<FromItem>> {
        let mut items = match &tree.relation {
            sp::TableFactor::NestedJoin { table_with_joins, alias: None } => {
                self.deeper(RECURSION)?.join_tree(table_with_joins)?
            }
            first => vec![self.member(first, JoinKind::Inner, JoinOn::Always)?],
        };
        for join in &tree.joins {
            let (kind, on) = self.join(&join.join_operator)?;
            items.push(self.member(&join.relation, kind, on)?);
        }
        Ok(items)
    }

    fn join(self, operator: &sp::JoinOperator) -> Parsed<(JoinKind, JoinOn)> {
        use sp::JoinOperator::*;
        let (kind, constraint) = match operator {
            CrossJoin(sp::JoinConstraint::None) => return Ok((JoinKind::Inner, JoinOn::Always)),
            Join(constraint) | Inner(constraint) => (JoinKind::Inner, constraint),
            Left(constraint) | LeftOuter(constraint) => (JoinKind::Left, constraint),
            Right(constraint) | RightOuter(constraint) => (JoinKind::Right, constraint),
            FullOuter(constraint) => (JoinKind::Full, constraint),
            _ => return Err(unsupported("this kind of join")),
        };
        match constraint {
            sp::JoinConstraint::On(test) => Ok((kind, JoinOn::Condition(self.expr(test)?))),
            sp::JoinConstraint::Using(names) => Ok((kind, JoinOn::Using(each(names, bare_name)?))),
            sp::JoinConstraint::Natural => Ok((kind, JoinOn::Natural)),
            _ => {
                Err(Refusal::new("a JOIN has no condition", "add ON or USING, or write CROSS JOIN"))
            }
        }
    }

    fn member(self, factor: &sp::TableFactor, join: JoinKind, on: JoinOn) -> Parsed<FromItem> {
        use sp::TableFactor::*;
        let (source, written) = match factor {
            Table { sample: Some(_), .. } | Derived { sample: Some(_), .. } => {
                return Err(unsupported("TABLESAMPLE"));
            }
            Table { name: table, args: None, alias, with_hints, .. } if with_hints.is_empty() => {
                (Source::Table(name(table)?), alias)
            }
            Table {
                name,
                args: Some(sp::TableFunctionArgs { args, .. }),
                alias,
                with_ordinality,
                ..
            }
            | Function { name, args, alias, with_ordinality, .. } => {
                let (args, named) = self.arguments(args)?;
                if !named.is_empty() {
                    return Err(unsupported("named arguments of a function in FROM"));
                }
                let (name, with_ordinality) = (bare_name(name)?, *with_ordinality);
                (Source::Function { name, args, with_ordinality }, alias)
            }
            Derived { lateral, subquery, alias, .. } => {
                (Source::Query { query: self.subquery(subquery)?, lateral: *lateral }, alias)
            }
            NestedJoin { .. } => {
                return Err(unsupported("a join in parentheses, except at the start"));
            }
            _ => return Err(unsupported("one of the members of FROM")),
        };
        let own_name = match &source {
            Source::Table(Name { name, .. }) | Source::Function { name, .. } => name,
            Source::Query { .. } => "",
        };
        Ok(FromItem { alias: alias(written.as_ref(), own_name), source, join, on })
    }
}

/// Refuses two members of one name. `target` is the table that is changed, with its alias. Only the
/// catalog can tell whether tables that are named with different schemas are the same.
pub(super) fn check_aliases(items: &[FromItem], target: Option<(&Name, &str)>) -> Parsed<()> {
    let members = items.iter().map(|item| match &item.source {
        Source::Table(table) => (&table.schema, item.alias.name.as_str()),
        _ => (&None, item.alias.name.as_str()),
    });
    let all = members.chain(target.map(|(table, alias)| (&table.schema, alias)));
    repeated(all.filter(|(_, alias)| !alias.is_empty())).map_or(Ok(()), |(_, alias)| {
        let message = format!("the table name \"{alias}\" is specified more than once");
        Err(Refusal::new(message, "give one of them another name with AS"))
    })
}

fn only_once(clause: &str, repeated: bool) -> Parsed<()> {
    let refusal = || Refusal::new(format!("a query has {clause} twice"), "keep only one");
    if repeated { Err(refusal()) } else { Ok(()) }
}

pub(super) fn alias(written: Option<&sp::TableAlias>, own_name: &str) -> Alias {
    let columns = written.iter().flat_map(|alias| &alias.columns);
    Alias {
        name: written.map_or(own_name, |alias| &alias.name.value).to_owned(),
        columns: columns.map(|column| column.name.value.clone()).collect(),
    }
}

/// Reads the clause as [`LOCK_STRENGTHS`] says it is respelled.
fn locking(clause: &sp::LockClause) -> Parsed<Locking> {
    let mut names = clause.of.iter().flat_map(parts);
    let words = names.next().unwrap_or_default();
    let Some(&(_, strength)) = LOCK_STRENGTHS.iter().find(|(known, _)| *known == words) else {
        return Err(unsupported("this locking clause"));
    };
    let wait = match clause.nonblock {
        None => LockWait::Block,
        Some(sp::NonBlock::SkipLocked) => LockWait::SkipLocked,
        Some(sp::NonBlock::Nowait) => LockWait::NoWait,
    };
    Ok(Locking { strength, of: names.collect(), wait })
}
