//! `LIKE` and regular expressions.

use std::cell::RefCell;
use std::rc::Rc;

use regex_lite::{Regex, RegexBuilder};

use super::CostClass::Heavy;
use super::Kind::{Bool, Text, TextArray};
use super::{Args, Function, check_size, define};
use crate::postgres::datum::{SqlError, Value};

type Answer = Result<Value, SqlError>;

pub(super) static FUNCTIONS: &[Function] = &[
    define("~~", &[Text, Text], Bool, |a| like(a.text(0), a.text(1), char::eq)),
    define("~~*", &[Text, Text], Bool, |a| like(a.text(0), a.text(1), char::eq_ignore_ascii_case)),
    define("~,regexp_like", &[Text, Text, Text], Bool, |a| is_match(a, a.text(2)))
        .optional(1)
        .costs(Heavy),
    define("~*", &[Text, Text], Bool, |a| is_match(a, "i")).costs(Heavy),
    define("regexp_replace", &[Text, Text, Text, Text], Text, replace).optional(1).costs(Heavy),
    define("regexp_match", &[Text, Text, Text], TextArray, |a| {
        Ok(groups(a)?.map(Value::array).into())
    })
    .optional(1)
    .costs(Heavy),
    define("substr,substring", &[Text, Text], Text, |a| {
        Ok(groups(a)?.and_then(|groups| groups.into_iter().next()).into())
    })
    .costs(Heavy),
    define("regexp_split_to_array", &[Text, Text], TextArray, |a| {
        Ok(Value::array(compile(a.text(1), "")?.split(a.text(0)).map(Value::from).collect()))
    })
    .costs(Heavy),
];

/// On a mismatch only the latest `%` need take one more character, so there is no recursion.
fn like(text: &str, pattern: &str, is_same: impl Fn(&char, &char) -> bool) -> Answer {
    let (mut text, mut pattern) = (text.chars(), pattern.chars());
    let mut retry = None;
    loop {
        let matches = match pattern.next() {
            Some('%') if pattern.as_str().is_empty() => return Ok(true.into()),
            Some('%') => {
                retry = Some((text.clone(), pattern.clone()));
                true
            }
            Some('_') => text.next().is_some(),
            Some('\\') if pattern.as_str().is_empty() && !text.as_str().is_empty() => {
                let message = "a LIKE pattern must not end with the escape character";
                return Err(SqlError::invalid_parameter(message));
            }
            Some('\\') => pattern.next().zip(text.next()).is_some_and(|(a, b)| is_same(&a, &b)),
            Some(wanted) => text.next().is_some_and(|found| is_same(&wanted, &found)),
            None if text.as_str().is_empty() => return Ok(true.into()),
            None => false,
        };
        if !matches {
            let Some((from, rest)) = &mut retry else { return Ok(false.into()) };
            if from.next().is_none() {
                return Ok(false.into());
            }
            (text, pattern) = (from.clone(), rest.clone());
        }
    }
}

/// Keeps the latest patterns compiled, as the server does.
fn compile(pattern: &str, flags: &str) -> Result<Rc<Regex>, SqlError> {
    const KEPT: usize = 32;
    thread_local! {
        static RECENT: RefCell<Vec<(Rc<Regex>, bool)>> = const { RefCell::new(Vec::new()) };
    }
    let ignores_case = flags.contains('i');
    RECENT.with_borrow_mut(|recent| {
        let known =
            recent.iter().find(|(regex, case)| regex.as_str() == pattern && *case == ignores_case);
        if let Some((regex, _)) = known {
            return Ok(regex.clone());
        }
        let built = RegexBuilder::new(pattern)
            .case_insensitive(ignores_case)
            .dot_matches_new_line(true)
            .build();
        let refuse = |error| SqlError::not_supported(format!("the pattern '{pattern}' ({error})"));
        let regex = Rc::new(built.map_err(refuse)?);
        recent.truncate(KEPT - 1);
        recent.insert(0, (regex.clone(), ignores_case));
        Ok(regex)
    })
}

fn is_match(args: &Args, flags: &str) -> Answer {
    Ok(compile(args.text(1), flags)?.is_match(args.text(0)).into())
}

/// The groups of the first match, or the whole match if the pattern has none.
fn groups(args: &Args) -> Result<Option<Vec<Value>>, SqlError> {
    Ok(compile(args.text(1), args.text(2))?.captures(args.text(0)).map(|captures| {
        let groups = captures.iter().skip(usize::from(captures.len() > 1));
        groups.map(|group| group.map(|group| group.as_str()).into()).collect()
    }))
}

fn replace(args: &mut Args) -> Answer {
    let (mut template, mut chars) = (String::new(), args.text(2).chars());
    while let Some(c) = chars.next() {
        match (c, if c == '\\' { chars.next() } else { None }) {
            (_, Some(group @ '1'..='9')) => template.extend(['$', '{', group, '}']),
            (_, Some('&')) => template.push_str("${0}"),
            ('$', _) => template.push_str("$$"),
            (_, other) => template.extend([c].into_iter().chain(other.filter(|c| *c != '\\'))),
        }
    }
    let (regex, is_global) = (compile(args.text(1), args.text(3))?, args.text(3).contains('g'));
    check_size(regex.find_iter(args.text(0)).count().saturating_mul(template.len()))?;
    Ok(Value::text(regex.replacen(args.text(0), usize::from(!is_global), template.as_str())))
}
