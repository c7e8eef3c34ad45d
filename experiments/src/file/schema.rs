//! A JSON Schema of experiment files, from which an editor completes and checks them.

use pgsim_models::{Parameter, parameters};
use serde_json::{Value, json};

use super::Experiment;
use super::plots::{KINDS, PERS, SCALES};

/// In a parameter's name, the part that the user chooses.
const ANY_NAME: &str = "NAME";

/// The schema, as a document.
pub fn schema() -> String {
    let scalar = json!({"type": ["string", "number", "boolean"]});
    let range = closed(
        json!({
            "from": about("The first value, and the baseline.", &scalar),
            "to": about("The bound, which is the last value if a step lands on it.", &scalar),
            "step": about("What each value adds. The default is 1.", &scalar),
            "factor": {"description": "What each value is multiplied by.", "type": "number"},
        }),
        &["from", "to"],
    );
    let item = json!({"anyOf": [reference("value"), reference("range")]});
    let values = json!({"anyOf": [item, {"type": "array", "items": item, "minItems": 1}]});
    let mut variant = by_parameter("value");
    variant["properties"]["bench"] = text("A bench line in place of the experiment's.");
    variant["properties"]["flags"] = text("More arguments, after those of the bench line.");
    let table = |meaning: &str| json!({"description": meaning, "type": "object"});
    let properties = json!({
        "format": {"description": "The version of this format.", "type": "integer", "minimum": 1, "maximum": Experiment::FORMAT},
        "title": text("The question. The default is the file's name."),
        "description": text("For the report."),
        "bench": text("The arguments of pgsim bench, quoted as in a shell."),
        "replicates": {"description": "Runs of each point, each with another seed.", "type": "integer", "minimum": 1, "maximum": super::MOST_REPLICATES},
        "maximize": text("The metric that the answer is about, if more is better."),
        "minimize": text("The metric that the answer is about, if less is better."),
        "compare": text("The axis whose values are compared with its first."),
        "together": {"description": "Axes that move together, or several lists of them.", "type": "array"},
        "files": table("Scripts, set-ups and profiles as text, under their file names."),
        "set": about("Parameters for every point.", &by_parameter("value")),
        "group": table("Further clients, each group under its name."),
        "event": table("One-off SQL, each event under its name."),
        "sweep": about("The values of each axis, with its baseline first.", &by_parameter("values")),
        "variant": {"description": "Named configurations, with the baseline first.", "type": "object", "additionalProperties": variant},
        "labels": table("For an axis, what legends and headings call its values."),
        "plausible": table("For a parameter, the values that --sensitivity tries."),
        "plot": {"type": "array", "items": plot()},
        "target": {"type": "array", "items": target()},
    });
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A pgsim experiment",
        "type": "object",
        "properties": properties,
        "additionalProperties": false,
        "anyOf": [{"required": ["bench"]}, {"required": ["variant"]}],
    });
    schema["definitions"] = json!({"value": scalar, "range": range, "values": values});
    format!("{schema:#}\n")
}

fn plot() -> Value {
    let points = json!({
        "label": text("What the legend calls them."),
        "source": text("Who measured them, and on what."),
        "at": {"description": "The series and panel that they belong to.", "type": "object"},
        "file": text("A CSV file, in place of x and y."),
        "x": {"type": ["array", "number", "string", "boolean"]},
        "y": {"type": ["array", "number"]},
    });
    let properties = json!({
        "name": text("The name of the plot's files."),
        "title": text("In place of the generated title."),
        "kind": choice(&KINDS),
        "x": text("The axis across, or \"time\"."),
        "y": {"description": "Metrics; or \"wait_events\", \"cpu\" or \"latency_ms\".", "type": ["string", "array"]},
        "series": text("The axis that gets a line, or a row of a heat map, for each value."),
        "facet": text("The axis that gets a panel for each value."),
        "only": {"description": "Holds axes at one value.", "type": "object"},
        "per": choice(&PERS),
        "x_label": text("In place of the generated label."),
        "y_label": text("In place of the generated label."),
        "x_scale": choice(&SCALES),
        "y_scale": choice(&SCALES),
        "points": {"type": "array", "items": closed(points, &[])},
        "smooth": about("Over time, the span of the moving average.", &reference("value")),
        "baseline": text("For a change, the axis whose first value it is measured from."),
    });
    closed(properties, &["y"])
}

fn target() -> Value {
    let properties = json!({
        "y": text("The metric that has to keep the bound."),
        "at_most": {"type": "number"},
        "at_least": {"type": "number"},
        "smallest": text("The axis whose smallest sufficient value is wanted."),
    });
    closed(properties, &["y", "smallest"])
}

/// Nested tables, as dotted keys make them. They stay open, since a name may also be quoted whole.
fn by_parameter(definition: &str) -> Value {
    let (mut root, all) = (json!({"type": "object"}), parameters());
    for Parameter { name, unit, default, meaning, .. } in &all {
        let node = name.split('.').fold(&mut root, |node, part| match part {
            ANY_NAME => &mut node["additionalProperties"],
            _ => &mut node["properties"][part],
        });
        node["description"] = format!("{meaning} Unit: {unit}. Default: {default}.")
            .replace(" Unit: .", "")
            .replace(" Default: .", "")
            .into();
        node["anyOf"] = match all.iter().any(|other| other.name.starts_with(&format!("{name}."))) {
            true => json!([reference(definition), {"type": "object"}]),
            false => json!([reference(definition)]),
        };
    }
    root
}

fn closed(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

fn about(meaning: &str, schema: &Value) -> Value {
    json!({"description": meaning, "allOf": [schema]})
}

fn reference(definition: &str) -> Value {
    json!({"$ref": format!("#/definitions/{definition}")})
}

fn text(meaning: &str) -> Value {
    json!({"description": meaning, "type": "string"})
}

fn choice<T>(choices: &[(&str, T)]) -> Value {
    json!({"enum": choices.iter().map(|(name, _)| *name).collect::<Vec<_>>()})
}

#[cfg(test)]
mod tests {
    use super::super::{KEYS, axes, plots};
    use super::*;

    #[test]
    fn the_schema_has_exactly_the_keys_that_the_reader_takes() {
        let schema: Value = serde_json::from_str(&schema()).unwrap();
        let plot = &schema["properties"]["plot"]["items"];
        for (table, keys) in [
            (&schema, &KEYS[..]),
            (plot, &plots::KEYS),
            (&plot["properties"]["points"]["items"], &plots::POINTS_KEYS),
            (&schema["properties"]["target"]["items"], &plots::TARGET_KEYS),
            (&schema["definitions"]["range"], &axes::RANGE_KEYS),
        ] {
            assert!(table["properties"].as_object().unwrap().keys().eq(keys), "{keys:?}");
        }
    }
}
