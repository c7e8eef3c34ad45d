//! Function calls, and the special syntax that stands for one.

use sqlparser::ast as sp;

use super::{Lower, bare_name, each};
use crate::Refusal;
use crate::sql::{Call, Expr, Literal, Parsed, Type, unsupported};

/// The value of a keyword such as `current_date`.
pub(super) fn keyword_value(word: &str, digits: Option<u8>) -> Option<Expr> {
    let now = || Expr::call("now", Vec::new());
    Some(match word {
        "default" => Expr::Default,
        "current_timestamp" if digits.is_none() => now(),
        "current_timestamp" => now().cast(Type::TimestampTz(digits)),
        "localtimestamp" => now().cast(Type::Timestamp(digits)),
        "current_time" => now().cast(Type::TimeTz(digits)),
        "localtime" => now().cast(Type::Time(digits)),
        "current_date" => now().cast(Type::Date),
        "user" | "current_role" => Expr::call("current_user", Vec::new()),
        "current_catalog" => Expr::call("current_database", Vec::new()),
        "current_user" | "session_user" | "current_schema" => Expr::call(word, Vec::new()),
        _ => return None,
    })
}

/// Arguments by position, and by name.
type Arguments = (Vec<Expr>, Vec<(String, Expr)>);

impl Lower {
    pub(super) fn function(self, function: &sp::Function) -> Parsed<Expr> {
        let name = bare_name(&function.name)?;
        if function.over.is_some() || !function.within_group.is_empty() {
            return Err(unsupported(format!("{name}() with OVER or WITHIN GROUP")));
        }
        let list = match &function.args {
            sp::FunctionArguments::List(list) => list,
            sp::FunctionArguments::Subquery(query) if name == "array" => {
                return self.subquery(query).map(Expr::ArrayQuery);
            }
            _ => return Err(unsupported(format!("this way of calling {name}()"))),
        };
        if name == "count" && list.args.is_empty() {
            return Err(Refusal::new("count() has nothing to count", "write count(*)"));
        }
        if name != "count"
            && matches!(list.args[..], [sp::FunctionArg::Unnamed(sp::FunctionArgExpr::Wildcard)])
        {
            let message = format!("{name}(*) is not valid: only count takes a star");
            return Err(Refusal::new(message, "name a column, or leave the star out"));
        }
        let mut order_by = Vec::new();
        for clause in &list.clauses {
            let sp::FunctionArgumentClause::OrderBy(keys) = clause else {
                return Err(unsupported(format!("a clause among the arguments of {name}()")));
            };
            order_by = self.order_by(keys)?;
        }
        let (args, named_args) = self.arguments(&list.args)?;
        let distinct = list.duplicate_treatment == Some(sp::DuplicateTreatment::Distinct);
        let filter = self.optional(function.filter.as_deref())?;
        Ok(normalise(Call { name, args, named_args, distinct, order_by, filter }))
    }

    pub(super) fn arguments(self, written: &[sp::FunctionArg]) -> Parsed<Arguments> {
        use sp::FunctionArg::{ExprNamed, Named, Unnamed};
        use sp::FunctionArgExpr::{Expr as Value, Wildcard};
        let (mut args, mut named) = (Vec::new(), Vec::new());
        for argument in written {
            match argument {
                Unnamed(Wildcard) if written.len() == 1 => {}
                Unnamed(Value(value)) => args.push(self.expr(value)?),
                Named { name, arg: Value(value), .. }
                | ExprNamed { name: sp::Expr::Identifier(name), arg: Value(value), .. } => {
                    named.push((name.value.clone(), self.expr(value)?));
                }
                _ => return Err(unsupported("a whole row as a function's argument")),
            }
        }
        Ok((args, named))
    }

    /// The calls that have syntax of their own. Any other expression is refused.
    pub(super) fn special_call(self, expr: &sp::Expr) -> Parsed<Expr> {
        let call = |name: &str, args: &[Option<&sp::Expr>]| {
            Ok(Expr::call(name, each(args.iter().flatten().copied(), |arg| self.expr(arg))?))
        };
        match expr {
            sp::Expr::AtTimeZone { timestamp, time_zone } => {
                call("timezone", &[Some(time_zone), Some(timestamp)])
            }
            sp::Expr::Position { expr, r#in } => call("strpos", &[Some(r#in), Some(expr)]),
            sp::Expr::Extract { field, expr, .. } => {
                let field = Expr::string(field.to_string().trim_matches('\'').to_lowercase());
                Ok(Expr::call("extract", vec![field, self.expr(expr)?]))
            }
            sp::Expr::Substring { expr, substring_from, substring_for, .. } => {
                self.substring(expr, substring_from.as_deref(), substring_for.as_deref())
            }
            sp::Expr::Trim { trim_where, trim_what, expr, trim_characters } => {
                let characters = trim_what.as_deref().or(trim_characters.iter().flatten().next());
                call(trim_function(trim_where.as_ref()), &[Some(expr), characters])
            }
            sp::Expr::Overlay { expr, overlay_what: new, overlay_from: from, overlay_for } => {
                call("overlay", &[Some(expr), Some(new), Some(from), overlay_for.as_deref()])
            }
            sp::Expr::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain),
            other => Err(unsupported(describe(other))),
        }
    }

    fn substring(
        self,
        text: &sp::Expr,
        from: Option<&sp::Expr>,
        length: Option<&sp::Expr>,
    ) -> Parsed<Expr> {
        let from = self.optional(from)?.unwrap_or(Expr::integer(1));
        // With a string for its second argument it matches a pattern, which `substr` never does.
        let is_pattern = matches!(from, Expr::Literal(Literal::String(_)));
        let args = [self.expr(text)?, from].into_iter().chain(self.optional(length)?).collect();
        Ok(Expr::call(if is_pattern { "substring" } else { "substr" }, args))
    }

    /// `a[i]` or `table.a[i]`.
    fn access(self, root: &sp::Expr, steps: &[sp::AccessExpr]) -> Parsed<Expr> {
        let this = self.deeper(steps.len())?;
        steps.iter().try_fold(this.expr(root)?, |value, step| match (value, step) {
            (Expr::Column { name, .. }, sp::AccessExpr::Dot(sp::Expr::Identifier(column))) => {
                Ok(Expr::Column { table: Some(name), name: column.value.clone() })
            }
            (array, sp::AccessExpr::Subscript(sp::Subscript::Index { index })) => {
                Ok(Expr::call("array_element", vec![array, this.expr(index)?]))
            }
            _ => Err(unsupported("array slices or the fields of a composite value")),
        })
    }
}

pub(super) fn trim_function(side: Option<&sp::TrimWhereField>) -> &'static str {
    match side {
        Some(sp::TrimWhereField::Leading) => "ltrim",
        Some(sp::TrimWhereField::Trailing) => "rtrim",
        _ => "btrim",
    }
}

fn normalise(mut call: Call) -> Expr {
    if let [Expr::Literal(Literal::Integer(digits))] = call.args[..]
        && let Some(value) = keyword_value(&call.name, Some(digits.clamp(0, 6) as u8))
    {
        return value;
    }
    match call.name.as_str() {
        "row" => return Expr::Row(call.args),
        "ceiling" => call.name = "ceil".into(),
        _ => {}
    }
    Expr::Call(Box::new(call))
}

/// Names a refused expression without printing it, which would recurse.
fn describe(expr: &sp::Expr) -> &'static str {
    match expr {
        sp::Expr::SimilarTo { .. } => "SIMILAR TO",
        sp::Expr::Like { .. } | sp::Expr::ILike { .. } => "NOT LIKE ANY",
        sp::Expr::GroupingSets(_) | sp::Expr::Cube(_) | sp::Expr::Rollup(_) => "grouping sets",
        sp::Expr::Wildcard(_) | sp::Expr::QualifiedWildcard(..) => "a whole row as a value",
        _ => "one of the statement's expressions",
    }
}
