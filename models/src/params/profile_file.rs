//! Reads a hardware profile, bundled or the user's.

use pgsim_workload::{Assignment, Position, Refusal, SourceFile};
use toml::de::{DeTable, DeValue};

use super::presets::{Figure, disk};

/// The version of the profile format that this build reads.
const PROFILE_FORMAT: &str = "1";

/// A profile: dotted names, each with a value or with `{ value, source }`.
#[derive(Default)]
pub struct ProfileFile {
    pub description: String,
    pub base: Option<Assignment>,
    pub figures: Vec<Figure>,
}

impl ProfileFile {
    pub fn read(name: &str, text: &str) -> Result<Self, Refusal> {
        let position =
            |offset: usize| Position::new(name, text[..offset].matches('\n').count() as u32 + 1);
        let table = DeTable::parse(text).map_err(|error| {
            let file = SourceFile { name: name.into(), text: text.into() };
            let offset = error.span().map_or(0, |span| span.start);
            file.refuse_syntax(offset, error.message(), "a profile is TOML; see docs/hardware.md")
        })?;
        // First, since a newer format is the likely reason for anything else that is wrong.
        if let Some(format) = table.get_ref().get("format") {
            let value = text[format.span()].trim_matches(['"', '\'']);
            if value != PROFILE_FORMAT {
                let message = format!(
                    "this profile has format {value}, and this pgsim reads format {PROFILE_FORMAT}"
                );
                let refusal = Refusal::new(message, "use a newer pgsim");
                return Err(refusal.at(&position(format.span().start)));
            }
        }
        let mut figures = Vec::new();
        flatten("", table.get_ref(), &position, &mut figures)?;
        let mut profile = Self::default();
        for figure in figures {
            let Assignment { name, position, .. } = &figure.assignment;
            match name.split('.').next() {
                Some("format") => {}
                Some("description") => profile.description = figure.assignment.value,
                Some("base") => profile.base = Some(figure.assignment),
                Some("hardware" | "cost" | "footprint") => match disk(&figure.assignment) {
                    Some(figures) => profile.figures.extend(figures?),
                    None => profile.figures.push(figure),
                },
                _ => {
                    let remedy = "a profile has format, description, base, and names under hardware, cost and footprint";
                    return Err(
                        Refusal::new(format!("unknown key \"{name}\""), remedy).at(position)
                    );
                }
            }
        }
        Ok(profile)
    }
}

fn flatten(
    prefix: &str,
    table: &DeTable<'_>,
    position: &impl Fn(usize) -> Position,
    out: &mut Vec<Figure>,
) -> Result<(), Refusal> {
    for (key, entry) in table {
        let (name, at) = (format!("{prefix}{}", key.get_ref()), position(key.span().start));
        let (value, source) = match entry.get_ref() {
            DeValue::Table(inner) => match inner.get("value") {
                Some(value) => (
                    value.get_ref(),
                    inner.get("source").and_then(|source| source.get_ref().as_str()),
                ),
                None => {
                    flatten(&format!("{name}."), inner, position, out)?;
                    continue;
                }
            },
            value => (value, None),
        };
        let value = match value {
            DeValue::String(text) => text.to_string(),
            DeValue::Integer(number) => number.to_string(),
            DeValue::Boolean(switch) => switch.to_string(),
            DeValue::Float(number) => number.to_string(),
            _ => {
                return Err(Refusal::new(
                    format!("{name} is not a number or a string"),
                    "write a value such as 8 or \"32GB\"",
                )
                .at(&at));
            }
        };
        out.push(Figure {
            assignment: Assignment::new(name, value, &at),
            source: source.unwrap_or_default().to_owned(),
        });
    }
    Ok(())
}
