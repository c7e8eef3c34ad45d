//! The name of an output column that has no alias. `\gset` names its variables after it.

use sqlparser::ast as sp;

use super::call::trim_function;
use super::{bare_name, data_type};
use crate::sql::Type;

/// Follows `FigureColname` in parse_target.c. `expr` has been lowered, so it is not too deep.
pub(super) fn column_name(expr: &sp::Expr) -> String {
    own_name(expr).or_else(|| fallback_name(expr)).unwrap_or_else(|| "?column?".into())
}

/// A name that survives a cast.
fn own_name(expr: &sp::Expr) -> Option<String> {
    use sp::Expr::*;
    let word = match expr {
        Identifier(name) => &name.value,
        CompoundIdentifier(parts) => &parts.last()?.value,
        Function(function) => return bare_name(&function.name).ok(),
        Nested(expr) | Cast { expr, .. } | Collate { expr, .. } => return own_name(expr),
        Case { else_result, .. } => return own_name(else_result.as_ref()?),
        CompoundFieldAccess { root, access_chain } => {
            let field = access_chain.iter().rev().find_map(|step| match step {
                sp::AccessExpr::Dot(field) => Some(field),
                sp::AccessExpr::Subscript(_) => None,
            });
            return own_name(field.unwrap_or(root));
        }
        Subquery(query) => match query.body.as_select()?.projection.first()? {
            sp::SelectItem::ExprWithAlias { alias, .. } => &alias.value,
            sp::SelectItem::UnnamedExpr(expr) => return Some(column_name(expr)),
            _ => return None,
        },
        Trim { trim_where, .. } => trim_function(trim_where.as_ref()),
        Exists { negated: false, .. } => "exists",
        Array(_) => "array",
        Tuple(_) => "row",
        Extract { .. } => "extract",
        Substring { .. } => "substring",
        Position { .. } => "position",
        Overlay { .. } => "overlay",
        AtTimeZone { .. } => "timezone",
        _ => return None,
    };
    Some(word.to_owned())
}

fn fallback_name(expr: &sp::Expr) -> Option<String> {
    use sp::Expr::*;
    match expr {
        Nested(expr) | Collate { expr, .. } => fallback_name(expr),
        Case { .. } => Some("case".into()),
        Interval(_) => Some("interval".into()),
        Cast { data_type: to, .. } | TypedString(sp::TypedString { data_type: to, .. }) => {
            Some(type_name(&data_type(to).ok()?))
        }
        _ => None,
    }
}

fn type_name(data_type: &Type) -> String {
    match data_type {
        Type::Named(name) => name.name.clone(),
        Type::Array(element) => type_name(element),
        Type::Char(_) => "bpchar".into(),
        // The other variants are named as the catalog names them.
        other => format!("{other:?}").split('(').take(1).collect::<String>().to_lowercase(),
    }
}
