//! Reads the `[[plot]]` and `[[target]]` tables, and checks them against the sweep.

use pgsim_models::parse_seconds;
use pgsim_workload::Refusal;

use super::entry::{Entry, Fields};
use super::measured::Measured;
use crate::plot::{DISTRIBUTION, Kind, Per, Plot, Reference, STACKS, Scale, TIME, is_file_name};
use crate::{Axis, Metric, Setting, Target};

pub(super) const KEYS: [&str; 16] = [
    "name", "title", "kind", "x", "y", "series", "facet", "only", "per", "x_label", "y_label",
    "x_scale", "y_scale", "points", "smooth", "baseline",
];
pub(super) const POINTS_KEYS: [&str; 6] = ["label", "source", "at", "file", "x", "y"];
pub(super) const TARGET_KEYS: [&str; 4] = ["y", "at_most", "at_least", "smallest"];
pub(super) const KINDS: [(&str, Kind); 6] = [
    ("lines", Kind::Lines),
    ("change", Kind::Change),
    ("bars", Kind::Bars),
    ("stack", Kind::Stack),
    ("heat", Kind::Heat),
    ("distribution", Kind::Distribution),
];
pub(super) const PERS: [(&str, Per); 2] =
    [("client", Per::Client), ("transaction", Per::Transaction)];
pub(super) const SCALES: [(&str, Scale); 2] = [("linear", Scale::Linear), ("log", Scale::Log)];

/// The plots, and the files that hold more of their points.
pub(super) fn read(file: &Fields, axes: &[Axis]) -> Result<(Vec<Plot>, Vec<Measured>), Refusal> {
    let (mut names, mut measured) = (Vec::new(), Vec::new());
    let plots = file.list("plot", |table| {
        let fields = table.fields(&KEYS)?;
        let mut plot = read_plot(&fields, axes)?;
        plot.name = file_name(&fields, &plot, &names)?;
        let x = plot.x_axis(axes).map(|index| &axes[index]);
        for table in fields.get("points").map(Entry::items).unwrap_or_default() {
            if x.is_none() && !plot.is_over_time() {
                return Err(table.refuse("these points have no x axis", "add one to [sweep]"));
            }
            let points = table.fields(&POINTS_KEYS)?;
            match points.get("file") {
                Some(file) => measured.push(read_measured(&points, file, names.len(), axes)?),
                None => plot.points.push(read_reference(&points, axes, x)?),
            }
        }
        names.push(plot.name.clone());
        Ok(plot)
    })?;
    Ok((plots, measured))
}

fn read_plot(fields: &Fields, axes: &[Axis]) -> Result<Plot, Refusal> {
    let over_time = fields.optional("x", Entry::string)?.filter(|x| x == TIME);
    let (kind, y) = read_y(fields, over_time.is_some())?;
    check_keys_apply(fields, kind, over_time.is_some())?;
    let mut taken = Vec::new();
    let mut role = |key| fields.optional(key, |entry| read_role(entry, axes, &mut taken));
    let plot = Plot {
        name: String::new(),
        title: fields.optional("title", Entry::string)?,
        kind,
        y,
        x: if over_time.is_some() { over_time } else { role("x")? },
        series: role("series")?,
        facet: role("facet")?,
        baseline: fields.optional("baseline", |entry| read_role(entry, axes, &mut Vec::new()))?,
        only: fields.optional("only", |table| read_settings(table, axes))?.unwrap_or_default(),
        per: fields.optional("per", |entry| entry.choice(&PERS))?.unwrap_or_default(),
        x_label: fields.optional("x_label", Entry::string)?,
        y_label: fields.optional("y_label", Entry::string)?,
        x_scale: fields.optional("x_scale", |entry| entry.choice(&SCALES))?,
        y_scale: fields.optional("y_scale", |entry| entry.choice(&SCALES))?,
        smooth: fields.optional("smooth", |entry| {
            parse_seconds(&entry.scalar()?).map_err(|refusal| refusal.at(&entry.position()))
        })?,
        points: Vec::new(),
    };
    if kind == Kind::Heat && plot.rows_axis(axes).is_none() {
        let y = fields.required("y", "\"tps\"")?;
        return Err(y.refuse("a heat map takes two axes", "add one to [sweep]"));
    }
    Ok(plot)
}

fn read_y(fields: &Fields, is_over_time: bool) -> Result<(Kind, Vec<Metric>), Refusal> {
    let y = fields.required("y", "\"tps\"")?;
    let stack = y.string().ok().filter(|name| STACKS.contains(&name.as_str()));
    let kind = fields.optional("kind", |entry| entry.choice(&KINDS))?;
    let is_distribution = y.string().is_ok_and(|name| name == DISTRIBUTION);
    match (kind, stack) {
        (None | Some(Kind::Distribution), _) if is_distribution && !is_over_time => {
            Ok((Kind::Distribution, vec![Metric::at(DISTRIBUTION)]))
        }
        (Some(Kind::Distribution), _) if !is_over_time => {
            Err(y.refuse("this has no distribution", "write y = \"latency_ms\""))
        }
        (Some(Kind::Heat), _) if y.items().len() > 1 => {
            Err(y.refuse("a heat map shows one metric", "give each its own plot"))
        }
        (_, Some(stack)) if is_over_time && stack != STACKS[0] => {
            Err(y.refuse(format!("a timeline has no \"{stack}\""), "write y = \"wait_events\""))
        }
        (None | Some(Kind::Stack), Some(stack)) => Ok((Kind::Stack, vec![Metric::at(&stack)])),
        (Some(Kind::Stack), None) => {
            Err(y.refuse("this cannot be stacked", "write y = \"wait_events\" or y = \"cpu\""))
        }
        _ if y.items().is_empty() => Err(y.refuse("\"y\" is empty", "name a metric")),
        (kind, _) => {
            let metric = |item: &Entry| {
                let read = if is_over_time { Metric::read_of_interval } else { Metric::read };
                read(&item.string()?).map_err(|refusal| refusal.at(&item.position()))
            };
            Ok((kind.unwrap_or_default(), fields.list("y", metric)?))
        }
    }
}

fn check_keys_apply(fields: &Fields, kind: Kind, is_over_time: bool) -> Result<(), Refusal> {
    let (useless, plot): (&[&str], _) = match kind {
        Kind::Lines if is_over_time => (&["per", "baseline", "x_scale"], "a plot over time"),
        Kind::Change | Kind::Bars | Kind::Heat | Kind::Distribution if is_over_time => {
            (&["kind"], "a plot over time")
        }
        Kind::Lines => (&["per", "baseline", "smooth"], "a plot of lines"),
        Kind::Change => (&["per", "y_scale", "smooth"], "a plot of change"),
        Kind::Bars => (&["per", "baseline", "smooth", "x_scale", "y_scale"], "a plot of bars"),
        Kind::Heat => (&["per", "smooth", "x_scale", "y_scale", "points"], "a heat map"),
        Kind::Distribution => {
            (&["x", "per", "baseline", "smooth", "x_scale", "points"], "a distribution")
        }
        Kind::Stack => {
            (&["series", "baseline", "x_scale", "y_scale", "points", "smooth"], "a stack")
        }
    };
    match useless.iter().find_map(|key| fields.get(key)) {
        Some(entry) => {
            Err(entry.refuse(format!("\"{}\" does not apply to {plot}", entry.key), "remove it"))
        }
        None => Ok(()),
    }
}

fn find_axis<'a>(name: &str, axes: &'a [Axis], entry: &Entry) -> Result<&'a Axis, Refusal> {
    axes.iter().find(|axis| axis.name == name).ok_or_else(|| {
        Refusal::unknown("axis", name, axes.iter().map(|axis| &axis.name)).at(&entry.position())
    })
}

/// The axis that `x`, `series` or `facet` names.
fn read_role(entry: &Entry, axes: &[Axis], taken: &mut Vec<String>) -> Result<String, Refusal> {
    let name = find_axis(&entry.string()?, axes, entry)?.name.clone();
    if taken.contains(&name) {
        let remedy = "give x, series and facet different axes";
        return Err(entry.refuse(format!("the plot uses \"{name}\" twice"), remedy));
    }
    taken.push(name.clone());
    Ok(name)
}

fn read_value(entry: &Entry, axis: &Axis) -> Result<String, Refusal> {
    let value = entry.scalar()?;
    if axis.find(&value).is_none() {
        let kind = format!("value of {}", axis.name);
        return Err(Refusal::unknown(&kind, &value, &axis.values).at(&entry.position()));
    }
    Ok(value)
}

fn read_settings(table: &Entry, axes: &[Axis]) -> Result<Vec<Setting>, Refusal> {
    let setting = |entry: Entry| {
        let value = read_value(&entry, find_axis(&entry.key, axes, &entry)?)?;
        Ok(Setting { name: entry.key, value })
    };
    table.dotted()?.into_iter().map(setting).collect()
}

fn read_measured(
    fields: &Fields,
    file: &Entry,
    plot: usize,
    axes: &[Axis],
) -> Result<Measured, Refusal> {
    if let Some(list) = fields.get("x").or(fields.get("y")) {
        return Err(list.refuse("these points are in a file too", "keep \"file\", or x and y"));
    }
    let path = file.string()?;
    let blank = Reference {
        label: fields.optional("label", Entry::string)?.unwrap_or_else(|| "Measured".to_owned()),
        source: fields.optional("source", Entry::string)?.unwrap_or_else(|| path.clone()),
        at: fields.optional("at", |table| read_settings(table, axes))?.unwrap_or_default(),
        ..Reference::default()
    };
    Ok(Measured { plot, path, position: file.position(), blank })
}

/// Without an axis for `x`, it is the time in seconds.
fn read_reference(fields: &Fields, axes: &[Axis], x: Option<&Axis>) -> Result<Reference, Refusal> {
    fields.required("x", "[1, 64]")?;
    let y = fields.required("y", "[963, 28145]")?;
    let named = x.filter(|x| x.numbers().is_none());
    let reference = Reference {
        label: fields.required("label", "\"Measured\"")?.string()?,
        source: fields.required("source", "\"who measured them, and on what\"")?.string()?,
        at: fields.optional("at", |table| read_settings(table, axes))?.unwrap_or_default(),
        // Between and beyond the swept values there is room only on a line of numbers.
        x: fields.list("x", |item| match named {
            None => item.number().map(|number| number.to_string()),
            Some(x) => read_value(item, x),
        })?,
        y: fields.list("y", Entry::number)?,
    };
    match (reference.x.len(), reference.y.len()) {
        (xs, ys) if xs == ys => Ok(reference),
        (xs, ys) => Err(y.refuse(format!("x has {xs} values and y has {ys}"), "give each x one y")),
    }
}

pub(super) fn read_target(table: &Entry, axes: &[Axis]) -> Result<Target, Refusal> {
    let fields = table.fields(&TARGET_KEYS)?;
    let y = fields.required("y", "\"latency_ms.p99\"")?;
    let smallest = fields.required("smallest", "\"pgbench.pool\"")?;
    let (bound, is_ceiling) = match (fields.get("at_most"), fields.get("at_least")) {
        (Some(bound), None) => (bound.number()?, true),
        (None, Some(bound)) => (bound.number()?, false),
        _ => return Err(table.refuse("a target has one bound", "give at_most or at_least")),
    };
    Ok(Target {
        y: Metric::read(&y.string()?).map_err(|refusal| refusal.at(&y.position()))?,
        bound,
        is_ceiling,
        smallest: find_axis(&smallest.string()?, axes, smallest)?.name.clone(),
    })
}

/// The name that the plot gives, or else one made from what it shows.
fn file_name(fields: &Fields, plot: &Plot, taken: &[String]) -> Result<String, Refusal> {
    // Some file systems ignore case.
    let is_free = |name: &String| !taken.iter().any(|other| other.eq_ignore_ascii_case(name));
    if let Some(entry) = fields.get("name") {
        let name = entry.string()?;
        if !is_file_name(&name) || !is_free(&name) {
            let remedy = "give each plot its own name, of letters, digits, - and _";
            return Err(entry.refuse(format!("a plot cannot be named \"{name}\""), remedy));
        }
        return Ok(name);
    }
    let words = plot.y[0].text().split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let mut stem = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    stem.truncate(80);
    if plot.kind == Kind::Change {
        stem.push_str("-change");
    } else if plot.is_over_time() {
        stem.push_str("-over-time");
    }
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    Ok(std::iter::once(stem.clone()).chain(numbered).find(is_free).unwrap_or_default())
}
