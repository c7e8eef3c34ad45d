//! Reads and changes an experiment's axes: `[sweep]`, `together`, `[labels]` and the variants.

use pgsim_workload::{Assignment, Position, Refusal};

use super::entry::{Entry, Fields};
use super::{Experiment, Variant};
use crate::axis::VARIANT;
use crate::range::{self, Stride};
use crate::{Axis, Listed};

pub(super) const RANGE_KEYS: [&str; 4] = ["from", "to", "step", "factor"];

impl Experiment {
    pub(super) fn read_axes(&mut self, file: &Fields) -> Result<(), Refusal> {
        let is_range = |table: &Entry| table.has("from") && table.has("to");
        for entry in file.optional("sweep", |it| it.dotted_until(is_range))?.unwrap_or_default() {
            if self.set.iter().any(|assignment| assignment.name == entry.key) {
                let message = format!("\"{}\" is both set and swept", entry.key);
                return Err(entry.refuse(message, "keep one of the two"));
            }
            let earlier: usize = self.axes.iter().map(|axis| axis.values.len()).sum();
            let mut values = Vec::new();
            for item in entry.items() {
                values.extend(read_values(&item)?);
                range::check_total(earlier + values.len()).map_err(|it| it.at(&item.position()))?;
            }
            self.add_axis(&entry.key, values, &entry.position())?;
        }
        if let Some(together) = file.get("together") {
            let is_nested = together.items().iter().any(Entry::is_list);
            for list in if is_nested { together.items() } else { vec![together.clone()] } {
                let names =
                    list.items().iter().map(Entry::string).collect::<Result<Vec<_>, _>>()?;
                self.link(&names, &list.position())?;
            }
        }
        file.optional("variant", |table| self.read_variants(table))?;
        self.check_axes()?;
        file.optional("labels", |table| read_labels(table, &mut self.axes))?;
        Ok(())
    }

    fn read_variants(&mut self, table: &Entry) -> Result<(), Refusal> {
        if table.is_list() {
            let remedy = "write [variant.NAME], with single brackets";
            return Err(table.refuse("each variant needs a name", remedy));
        }
        for entry in table.entries()? {
            let mut variant = Variant::plain(&entry.key, &entry.position());
            for key in entry.dotted()? {
                match key.key.as_str() {
                    "bench" => {
                        (variant.bench, variant.position) = (Some(key.string()?), key.position())
                    }
                    "flags" => (variant.flags, variant.position) = (key.string()?, key.position()),
                    name => {
                        let name = name.strip_prefix("set.").unwrap_or(name);
                        variant.set.push(Assignment::new(name, key.scalar()?, &key.position()));
                    }
                }
            }
            self.variants.push(variant);
        }
        let names = self.variants.iter().map(|variant| variant.name.clone()).collect();
        self.add_axis(VARIANT, names, &table.position())
    }

    fn add_axis(&mut self, name: &str, values: Vec<String>, at: &Position) -> Result<(), Refusal> {
        if name == VARIANT && self.variants.is_empty() {
            let remedy = "give each one a table [variant.NAME] in the experiment file";
            return Err(Refusal::new("there are no variants to sweep", remedy).at(at));
        }
        self.axes.push(Axis { name: name.to_owned(), values, ..Axis::default() });
        self.axis_positions.push(at.clone());
        Ok(())
    }

    /// Applies a `--sweep`: a list for a name, whatever the experiment did with that name before.
    pub fn sweep(&mut self, list: &Assignment) -> Result<(), Refusal> {
        let Assignment { name, value, position } = list;
        let known = self.axes.iter().find(|axis| axis.name == *name).map(|axis| &axis.values[..]);
        let values = range::expand(value, known.unwrap_or_default());
        self.sweep_over(name, values.map_err(|refusal| refusal.at(position))?, position)
    }

    /// As [`sweep`](Self::sweep), with the list taken apart.
    pub fn sweep_over(
        &mut self,
        name: &str,
        values: Vec<String>,
        at: &Position,
    ) -> Result<(), Refusal> {
        let Some(index) = self.axes.iter().position(|axis| axis.has(name)) else {
            self.unset(name);
            return self.add_axis(name, values, at);
        };
        self.axes[index].replace(name, values);
        self.axis_positions[index] = at.clone();
        Ok(())
    }

    /// Makes the other axes of `names` move with the first.
    pub fn link(&mut self, names: &[String], at: &Position) -> Result<(), Refusal> {
        let find = |axes: &[Axis], name: &String| {
            let free = axes.iter().map(|axis| &axis.name).filter(|name| *name != VARIANT);
            let found = axes.iter().position(|axis| axis.name == *name && name != VARIANT);
            found.ok_or_else(|| Refusal::unknown("axis", name, free).at(at))
        };
        let Some((leader, followers)) = names.split_first().filter(|it| !it.1.is_empty()) else {
            return Err(Refusal::new("it takes two axes to move together", "name another").at(at));
        };
        for name in followers {
            let index = find(&self.axes, name)?;
            let Axis { name, values, with, .. } = self.axes.remove(index);
            self.axis_positions.remove(index);
            let leader = find(&self.axes, leader)?;
            self.axes[leader].with.extend([Listed { name, values }].into_iter().chain(with));
        }
        Ok(())
    }

    /// Applies a `--set`. On a swept name its value is a list, which replaces the axis.
    pub(crate) fn apply(&mut self, assignment: &Assignment) -> Result<(), Refusal> {
        if self.axes.iter().any(|axis| axis.has(&assignment.name)) {
            return self.sweep(assignment);
        }
        self.unset(&assignment.name);
        self.set.push(assignment.clone());
        Ok(())
    }

    fn unset(&mut self, name: &str) {
        let sets = self.variants.iter_mut().map(|it| &mut it.set).chain([&mut self.set]);
        sets.for_each(|set| set.retain(|earlier| earlier.name != name));
    }

    /// Once every change has been made.
    pub(crate) fn check_axes(&mut self) -> Result<(), Refusal> {
        let names = || self.variants.iter().map(|variant| &variant.name);
        for (axis, position) in self.axes.iter_mut().zip(&self.axis_positions) {
            axis.check().map_err(|refusal| refusal.at(position))?;
            let is_unknown =
                |value: &&String| axis.name == VARIANT && !names().any(|it| it == *value);
            if let Some(unknown) = axis.values.iter().find(is_unknown) {
                return Err(Refusal::unknown(VARIANT, unknown, names()).at(position));
            }
            let mut set = self.variants.iter().flat_map(|variant| &variant.set);
            if let Some(Assignment { name, position, .. }) = set.find(|it| axis.has(&it.name)) {
                let message = format!("\"{name}\" is both set by a variant and swept");
                return Err(Refusal::new(message, "keep one of the two").at(position));
            }
        }
        Ok(())
    }
}

/// One value, or those of a range.
fn read_values(item: &Entry) -> Result<Vec<String>, Refusal> {
    if !item.is_table() {
        return Ok(vec![item.scalar()?]);
    }
    let fields = item.fields(&RANGE_KEYS)?;
    let (from, to) =
        (fields.required("from", "1")?.scalar()?, fields.required("to", "64")?.scalar()?);
    let (step, factor) =
        (fields.optional("step", Entry::scalar)?, fields.optional("factor", Entry::scalar)?);
    if step.is_some() && factor.is_some() {
        return Err(item.refuse("a range has a step or a factor", "keep one of the two"));
    }
    let stride = step.as_deref().map(Stride::Step).or(factor.as_deref().map(Stride::Factor));
    range::values(&from, &to, stride).map_err(|refusal| refusal.at(&item.position()))
}

fn read_labels(table: &Entry, axes: &mut [Axis]) -> Result<(), Refusal> {
    for entry in table.dotted()? {
        let index = axes.iter().position(|axis| axis.name == entry.key).ok_or_else(|| {
            Refusal::unknown("axis", &entry.key, axes.iter().map(|it| &it.name))
                .at(&entry.position())
        })?;
        let labels = entry.items().iter().map(Entry::string).collect::<Result<Vec<_>, _>>()?;
        let axis = &mut axes[index];
        if labels.len() != axis.values.len() {
            let message = format!("{} values have {} labels", axis.values.len(), labels.len());
            return Err(entry.refuse(message, "give each value one label"));
        }
        axis.labels = axis.values.iter().cloned().zip(labels).collect();
    }
    Ok(())
}
