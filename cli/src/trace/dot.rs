//! Deadlocks in Graphviz's language: a cluster for each, with an arrow from waiter to holder.

use pgsim_models::trace::Trace;

use super::abridged;

const LONGEST_STATEMENT: usize = 70;

/// Text as it stands between the quotes of a label.
fn escaped(text: &str) -> String {
    let text = text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    text.replace(char::is_control, " ")
}

pub fn deadlocks(trace: &Trace) -> String {
    let mut dot = "digraph deadlocks {\n  node [shape=box];\n".to_owned();
    for (number, deadlock) in (1..).zip(&trace.deadlocks) {
        let (cycle, seconds) = (&deadlock.cycle, deadlock.seconds);
        dot += &format!("  subgraph cluster_{number} {{\n");
        dot += &format!("    label=\"deadlock {number}, found at {seconds:.6} s\";\n");
        for (place, link) in cycle.iter().enumerate() {
            let (from, to) = (link.process, cycle[(place + 1) % cycle.len()].process);
            let name = escaped(&trace.processes[from as usize].name);
            let statement = escaped(&abridged(&link.statement, LONGEST_STATEMENT));
            let (fate, style) =
                if place == 0 { (" (rolled back)", ", color=red") } else { ("", "") };
            let wants = escaped(&link.wants);
            dot +=
                &format!("    d{number}_{from} [label=\"{name}{fate}\\n{statement}\"{style}];\n");
            dot += &format!("    d{number}_{from} -> d{number}_{to} [label=\"{wants}\"];\n");
        }
        dot += "  }\n";
    }
    dot + "}\n"
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_end_its_label() {
        assert_eq!(super::escaped("\"]; a\\\n&lt;"), r#"\"]; a\\ &amp;lt;"#);
    }
}
