//! Plots of made-up results, read back as a renderer sees them.

use pgsim_experiments::plot::{Kind, Per, Plot, Reference, Scale};
use pgsim_experiments::{Axis, Folder, Inputs, Metric, Results, Run, Setting};
use pgsim_models::Outcome;
use pgsim_plots::{Drawings, draw, parse_svg};
use resvg::usvg::{Group, Node, Rect};

const AWKWARD: &str =
    "<b>\"R&D\"</b> =1+1,\u{7} and a name that goes on for much longer than any label should";

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}

/// A server that saturates, sooner on the second machine and later with the patch.
fn outcome(machine: usize, clients: f64, patched: usize, replicate: u32) -> Outcome {
    let most =
        [30000.0, 18000.0][machine] * [1.0, 1.12][patched] * (0.96 + 0.02 * f64::from(replicate));
    let tps = 1.0 / (0.001 / clients + 1.0 / most);
    let mut outcome = Outcome { tps, transactions: tps as u64, seconds: 1.0, ..Outcome::default() };
    outcome.latency_ms.p50 = 1000.0 * clients / tps;
    outcome.detail.latency_ms =
        [("50", 1.0), ("99", 3.0)].map(|(at, by)| (at.into(), by * outcome.latency_ms.p50)).into();
    outcome.latency_ms.p99 = 3.0 * outcome.latency_ms.p50;
    let busy = tps * 0.001;
    let waits = [
        ("CPU", 0.3 * busy),
        ("Client:ClientRead", 0.2 * busy),
        ("IO:WALSync", 0.495 * busy),
        ("IO:Rare", 0.005 * busy),
        ("LWLock:CLogControlLock", 0.7 * (clients - busy)),
        ("Lock:transactionid", 0.3 * (clients - busy)),
    ];
    outcome.wait_events = waits.map(|(name, seconds)| (name.to_owned(), seconds)).into();
    outcome
}

fn results(second_machine: &str, plots: Vec<Plot>) -> Results {
    let axis = |name: &str, values| Axis { name: name.into(), values, ..Axis::default() };
    let axes = vec![
        axis("hardware", strings(&["big", second_machine])),
        axis("pgbench.clients", strings(&["1", "8", "16", "32", "64", "128", "256"])),
        axis("feature.patch", strings(&["false", "true"])),
    ];
    let run = |index: usize| {
        let (place, replicate) = ([index / 42, index / 6 % 7, index / 3 % 2], index as u32 % 3 + 1);
        let point: Vec<String> =
            axes.iter().zip(place).map(|(a, at)| a.values[at].clone()).collect();
        let outcome = outcome(place[0], point[1].parse().unwrap(), place[2], replicate);
        Run::new(point, replicate, replicate.into(), &outcome)
    };
    let blank = Results::new(second_machine, "", Inputs { replicates: 3, ..Inputs::default() });
    Results { runs: (0..84).map(run).collect(), axes, plots, ..blank }
}

fn plot(name: &str, kind: Kind, y: &[&str]) -> Plot {
    let y = y.iter().map(|path| Metric::at(path)).collect();
    Plot { name: name.into(), kind, y, ..Plot::default() }
}

fn every_kind() -> Vec<Plot> {
    let at = |name: &str, value: &str| Setting { name: name.into(), value: value.into() };
    let published = Reference {
        label: "Published".into(),
        source: "A mail".into(),
        at: vec![at("hardware", "big"), at("feature.patch", "on")],
        x: strings(&["1", "100", "512"]),
        y: vec![900.0, 27000.0, 64000.0],
    };
    let latency = plot("latency", Kind::Lines, &["latency_ms.p50", "latency_ms.p99"]);
    let waits = |name| plot(name, Kind::Stack, &["wait_events"]);
    vec![
        Plot {
            facet: Some("hardware".into()),
            points: vec![published.clone()],
            ..plot("tps", Kind::Lines, &["tps"])
        },
        plot("gain", Kind::Change, &["tps"]),
        Plot { y_scale: Some(Scale::Log), ..latency },
        Plot { x: Some("hardware".into()), ..plot("machines", Kind::Lines, &["tps"]) },
        Plot { points: vec![published], ..plot("bars", Kind::Bars, &["tps"]) },
        Plot { series: Some("hardware".into()), ..plot("heat", Kind::Heat, &["tps"]) },
        Plot { baseline: Some("feature.patch".into()), ..plot("heat-gain", Kind::Heat, &["tps"]) },
        Plot {
            series: Some("pgbench.clients".into()),
            ..plot("tail", Kind::Distribution, &["latency_ms"])
        },
        waits("shares"),
        Plot {
            per: Per::Transaction,
            only: vec![at("hardware", "big"), at("feature.patch", "off")],
            ..waits("time")
        },
    ]
}

fn file<'a>(drawings: &'a Drawings, name: &str) -> &'a str {
    let (_, contents) = drawings.files.iter().find(|(own, _)| own == name).expect(name);
    std::str::from_utf8(contents).unwrap()
}

fn texts(group: &Group) -> Vec<(String, Rect)> {
    let of_node = |node: &Node| match node {
        Node::Group(inner) => texts(inner),
        Node::Text(text) => vec![(text.chunks()[0].text().to_owned(), text.abs_bounding_box())],
        _ => Vec::new(),
    };
    group.children().iter().flat_map(of_node).collect()
}

fn words(drawings: &Drawings, name: &str) -> Vec<String> {
    let tree = parse_svg(file(drawings, name)).unwrap();
    texts(tree.root()).into_iter().map(|(text, _)| text).collect()
}

#[test]
fn no_label_is_clipped_or_overlaps_another() {
    let drawings = draw(&results(AWKWARD, every_kind()));
    assert_eq!(drawings.problems, [""; 0]);
    for plot in every_kind() {
        let tree = parse_svg(file(&drawings, &format!("{}.svg", plot.name))).unwrap();
        let labels = texts(tree.root());
        assert!(labels.len() > 10);
        for (index, (text, area)) in labels.iter().enumerate() {
            let page = tree.size().to_rect(0.0, 0.0).unwrap();
            assert_eq!(page.join(area), Some(page), "{}: {text} is clipped", plot.name);
            for (other, other_area) in &labels[..index] {
                assert!(
                    area.intersect(other_area).is_none(),
                    "{}: {text} is on {other}",
                    plot.name
                );
            }
        }
    }
    assert!(!file(&drawings, Folder::REPORT).contains("<b>"));
    assert!(words(&drawings, "tps.svg")[1].starts_with("<b>\"R&D\"</b>"));
}

#[test]
fn a_plot_names_what_it_shows_and_has_room_for_its_reference_points() {
    let drawings = draw(&results("small", every_kind()));
    let expected: [(&str, &[&str]); 6] = [
        ("heat-gain.svg", &["Change from patch = off (%)", "small", "256", "10.6"]),
        ("tail.svg", &["Percentile", "99", "Latency (ms, log scale)", "256 clients"]),
        (
            "tps.svg",
            &[
                "Throughput by number of clients",
                "Throughput (transactions/s)",
                "patch = off",
                "small",
                "70,000",
            ],
        ),
        ("tps.svg", &["Clients (connections, log scale)", "Published", "Published: A mail"]),
        ("gain.svg", &["Change from patch = off (%)", "patch = on"]),
        ("shares.svg", &["big, patch = on", "100", "LWLock:CLogControlLock", "other"]),
    ];
    for (name, labels) in expected {
        let words = words(&drawings, name);
        assert!(labels.iter().all(|label| words.iter().any(|word| word == label)), "{words:?}");
    }
    assert!(!file(&drawings, "shares.svg").contains("IO:Rare"));
    let (_, png) = drawings.files.iter().find(|(name, _)| name == "tps.png").unwrap();
    assert!(png.starts_with(b"\x89PNG"));
}

#[test]
fn a_metric_that_no_run_has_is_reported_with_the_nearest() {
    let drawings = draw(&results("small", vec![plot("typo", Kind::Lines, &["latency_ms.p999"])]));
    assert!(drawings.problems[0].contains("nearest metric is \"latency_ms.p99\""));
    assert!(file(&drawings, Folder::REPORT).contains("was not drawn"));
}

#[test]
fn text_that_the_font_lacks_is_warned_of() {
    let problems = |name| draw(&results(name, vec![plot("tps", Kind::Lines, &["tps"])])).problems;
    assert!(problems("Größe, размер, µs").is_empty());
    assert!(problems("大きい")[0].contains("\"大\""));
}
