//! Structs whose fields are parameters, each with a dotted name, a range and a meaning.

use pgsim_workload::Refusal;

use super::Quantity;

/// The lowest and the highest value, as `--set` would take them.
pub type Range = (&'static str, &'static str);

pub struct Field {
    pub name: &'static str,
    pub unit: fn() -> String,
    pub meaning: &'static str,
    pub range: Option<Range>,
}

pub trait Group {
    fn fields(&self) -> &'static [Field];
    /// `None` when `name` is not one of this group's.
    fn set(&mut self, name: &str, text: &str) -> Option<Result<(), Refusal>>;
}

/// Parses `text`, which must lie between the two values that `range` spells out.
pub fn parse_within<Q: Quantity>(text: &str, range: Option<Range>) -> Result<Q, Refusal> {
    let value = Q::parse(text)?;
    if let Some((low, high)) = range
        && !(Q::parse(low)?.magnitude()..=Q::parse(high)?.magnitude()).contains(&value.magnitude())
    {
        let remedy = format!("give a value from {low} to {high}");
        return Err(Refusal::new(format!("{text} is out of range"), remedy));
    }
    Ok(value)
}

/// Declares a [`Group`]. A field's doc comment, on one line, is its meaning.
macro_rules! group {
    (
        $(#[$doc:meta])* $group:ident {
            $(#[doc = $meaning:literal] $field:ident: $kind:ty = $name:literal $(in $low:literal..=$high:literal)?,)*
        }
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default)]
        pub struct $group { $(#[doc = $meaning] pub $field: $kind,)* }

        impl $crate::params::Group for $group {
            fn fields(&self) -> &'static [$crate::params::Field] {
                &[$($crate::params::Field {
                    name: $name,
                    unit: <$kind as $crate::params::Quantity>::unit,
                    meaning: $meaning,
                    range: [$(Some(($low, $high)),)? None][0],
                },)*]
            }

            fn set(&mut self, name: &str, text: &str) -> Option<Result<(), pgsim_workload::Refusal>> {
                match name {
                    $($name => {
                        let range = None$(.or(Some(($low, $high))))?;
                        Some($crate::params::parse_within(text, range).map(|value| self.$field = value))
                    })*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use group;
