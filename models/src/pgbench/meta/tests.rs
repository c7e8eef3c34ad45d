use pgsim_core::Seed;
use pgsim_workload::SourceFile;
use pgsim_workload::script::{Action, Script};

use super::*;

const GIVEN: [(&str, &str); 8] = [
    ("default_seed", "5432"),
    ("count", "21"),
    ("ratio", "1.50"),
    ("padded", "007"),
    ("flag", "ON"),
    ("short", "f"),
    ("nothing", "Null"),
    ("word", "basil"),
];

/// `None` if the reader refuses the text.
fn compile(text: &str) -> Option<Expression> {
    let file = SourceFile { name: "test".into(), text: format!("\\set x {text}").into() };
    let script = Script::read(&file, 1, &mut Vec::new()).ok()?;
    let Action::Set { value, .. } = &script.commands[0].action else { unreachable!() };
    let mut slot_of = |name: &str| GIVEN.iter().position(|it| it.0 == name).unwrap_or(GIVEN.len());
    Some(Expression::compile(value, &mut slot_of))
}

#[test]
fn values_and_errors_are_those_of_the_real_pgbench() {
    let variables = GIVEN.map(|(_, text)| Variable::from_text(text));
    let mut rng = Seed(1).stream("test", 0);
    for line in include_str!("pgbench_answers.tsv").lines().skip(1) {
        let (text, expected) = line.split_once('\t').unwrap();
        let found = match compile(text).and_then(|it| it.evaluate(&variables, &mut rng).ok()) {
            None => "error".to_owned(),
            Some(Variable::Null) => "null".to_owned(),
            Some(value @ Variable::Bool(_)) => format!("boolean {value}"),
            Some(value @ Variable::Int(_)) => format!("int {value}"),
            Some(value) => format!("double {value}"),
        };
        // `libm` keeps `pow` within one bit of the exact result, where glibc rounds it correctly.
        let length = expected.len() - usize::from(text.starts_with("power"));
        assert_eq!(
            (found.len(), &found[..length.min(found.len())]),
            (expected.len(), &expected[..length]),
            "{text}: {found}"
        );
    }
}

#[test]
fn a_variable_given_as_text_is_sent_as_it_was_spelled() {
    for (_, text) in GIVEN {
        assert_eq!(Variable::from_text(text).to_string(), text);
    }
    assert_eq!(Variable::from_text("-21"), Variable::Int(-21));
}

#[test]
fn a_sleep_drops_fractions_and_is_never_negative() {
    let amount = |text| compile(text).unwrap().amount(&[], &mut Seed(1).stream("test", 0));
    assert_eq!((amount("2.9"), amount("-4")), (Ok(2), Ok(0)));
    assert!(amount("true").is_err());
}

#[test]
fn permute_is_a_bijection_for_every_size() {
    for size in (1..70).chain([1000, 1024, 1025]) {
        let mut images: Vec<u64> =
            (0..size).map(|value| hash::permute(value, size, size)).collect();
        images.sort_unstable();
        assert!(images.into_iter().eq(0..size), "{size}");
    }
}

/// Holds draws from 11 to 30 to `weight` of their rank, by Pearson's test.
fn assert_distribution(text: &str, weight: impl Fn(f64) -> f64) {
    const DRAWS: u32 = 200_000;
    /// Chance exceeds this once in a thousand times, with 19 degrees of freedom.
    const CRITICAL: f64 = 43.8;
    let (expression, mut rng) = (compile(text).unwrap(), Seed(7).stream(text, 0));
    let mut counts = [0.0; 20];
    for _ in 0..DRAWS {
        let Ok(Variable::Int(value)) = expression.evaluate(&[], &mut rng) else { panic!("{text}") };
        counts[value as usize - 11] += 1.0;
    }
    let weights: Vec<f64> = (1..=20).map(|rank| weight(rank.into())).collect();
    let scale = f64::from(DRAWS) / weights.iter().sum::<f64>();
    let terms =
        counts.iter().zip(&weights).map(|(seen, w)| (seen - w * scale).powi(2) / (w * scale));
    let statistic: f64 = terms.sum();
    assert!(statistic < CRITICAL, "{text}: chi-square is {statistic}");
}

#[test]
fn random_functions_follow_their_documented_formulas() {
    assert_distribution("random(11, 30)", |_| 1.0);
    for decay in [0.5, 6.0] {
        let text = format!("random_exponential(11, 30, {decay})");
        assert_distribution(&text, |rank| libm::exp(-decay * rank / 20.0));
    }
    for cut in [2.0, 4.0] {
        let below = |edge: f64| libm::erf(cut * (edge / 10.0 - 1.0) / std::f64::consts::SQRT_2);
        let text = format!("random_gaussian(11, 30, {cut})");
        assert_distribution(&text, |rank| below(rank) - below(rank - 1.0));
    }
    for exponent in [1.001, 1.2, 2.5] {
        let text = format!("random_zipfian(11, 30, {exponent})");
        assert_distribution(&text, |rank| libm::pow(rank, -exponent));
    }
}
