//! Ranges of values: `10..100:10` by steps, and `1..256:x2` by factors.

use pgsim_workload::Refusal;

use crate::amount::Amount;

const MOST_VALUES: usize = 1_000_000;
const MOST_LISTED: usize = 2 * MOST_VALUES;
/// So that rounding does not lose a range's last value.
const SLACK: f64 = 1e-9;

#[derive(Clone, Copy)]
pub(crate) enum Stride<'a> {
    Step(&'a str),
    Factor(&'a str),
}

/// The items of a list. One of `known` stays whole, whatever commas it has.
fn items<'a>(list: &'a str, known: &[String]) -> Vec<&'a str> {
    let (mut items, mut rest) = (Vec::new(), Some(list));
    let with_commas: Vec<&String> = known.iter().filter(|it| it.contains(',')).collect();
    while let Some(text) = rest.map(str::trim_start) {
        let is_next = |value: &&&String| {
            let after = text.strip_prefix(value.as_str()).map(str::trim_start);
            after.is_some_and(|after| after.is_empty() || after.starts_with(','))
        };
        let whole = with_commas.iter().filter(is_next).map(|it| it.len()).max().unwrap_or(0);
        let end = text[whole..].find(',').map_or(text.len(), |at| whole + at);
        items.push(text[..end].trim_end());
        rest = text.get(end + 1..);
    }
    items
}

/// The values of a command line's list, any item of which may be a range, or one of `known`.
pub(crate) fn expand(list: &str, known: &[String]) -> Result<Vec<String>, Refusal> {
    let mut all = Vec::new();
    for item in items(list, known) {
        // A path or a name may have two dots as well.
        let is_range = |(from, _): &(&str, &str)| {
            Amount::parse(from).is_some() && known.iter().all(|value| value != item)
        };
        let Some((from, rest)) = item.split_once("..").filter(is_range) else {
            all.push(item.to_owned());
            continue;
        };
        let (to, stride) = match rest.split_once(':') {
            Some((to, stride)) => (
                to,
                Some(stride.strip_prefix(['x', '*']).map_or(Stride::Step(stride), Stride::Factor)),
            ),
            None => (rest, None),
        };
        all.extend(values(from, to, stride)?);
        check_total(all.len())?;
    }
    Ok(all)
}

/// Many ranges, each within the limit, could fill the memory before the runs are counted.
pub(crate) fn check_total(values: usize) -> Result<(), Refusal> {
    if values <= MOST_LISTED {
        return Ok(());
    }
    let message = format!("the sweep lists more than {MOST_LISTED} values");
    Err(Refusal::new(message, "use fewer ranges, or take longer steps"))
}

/// From `from` towards `to`, up or down, and no further. The default stride is a step of one.
pub(crate) fn values(from: &str, to: &str, stride: Option<Stride>) -> Result<Vec<String>, Refusal> {
    let refuse = |why: &str, remedy: &str| {
        Refusal::new(format!("the range from {from} to {to} {why}"), remedy)
    };
    let read = |text: &str| {
        Amount::parse(text).ok_or_else(|| {
            refuse(&format!("cannot have \"{text}\""), "write numbers, or amounts such as 128MB")
        })
    };
    let (first, last) = (read(from)?, read(to)?);
    let step = match stride {
        Some(Stride::Step(step)) => Some(read(step)?),
        _ => None,
    };
    let unit = step.unwrap_or(if first.number == 0.0 { last } else { first });
    let (Some(start), Some(end)) = (first.in_unit_of(unit), last.in_unit_of(unit)) else {
        return Err(refuse("mixes units", "give both ends, and a step, units of one kind"));
    };
    let numbers: Vec<f64> = if let Some(Stride::Factor(factor)) = stride {
        let factor = factor.parse().ok().filter(|it: &f64| *it > 1.0 && start > 0.0 && end > 0.0);
        let factor = factor.ok_or_else(|| {
            refuse("cannot grow by that factor", "keep both ends above 0, and the factor above 1")
        })?;
        let next = |at: &f64| Some(if start <= end { at * factor } else { at / factor });
        let within = start.min(end) * (1.0 - SLACK)..=start.max(end) * (1.0 + SLACK);
        let is_whole = first.is_whole && last.is_whole && start.min(end) >= 1.0;
        let all = std::iter::successors(Some(start), next).take_while(|at| within.contains(at));
        all.take(MOST_VALUES + 1).map(|at| if is_whole { at.round() } else { at }).collect()
    } else {
        let step = step.map_or(1.0, |step| step.number.abs());
        if step == 0.0 {
            return Err(refuse("has a step of 0", "give a larger one"));
        }
        let steps = (((end - start).abs() / step + SLACK) as usize).min(MOST_VALUES);
        let at = |index: usize| start + index as f64 * step.copysign(end - start);
        (0..=steps).map(at).map(|at| if at.abs() < step * SLACK { 0.0 } else { at }).collect()
    };
    if numbers.len() > MOST_VALUES {
        return Err(refuse(&format!("has over {MOST_VALUES} values"), "take longer steps"));
    }
    let mut texts: Vec<String> =
        numbers.iter().map(|number| unit.with(*number).tidy(first).tidy(last).text()).collect();
    texts.dedup();
    Ok(texts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_go_by_steps_or_factors_in_either_direction() {
        for (list, expected) in [
            ("1..3,8", "1 2 3 8"),
            ("100..70:10", "100 90 80 70"),
            ("0.1..0.3:0.1", "0.1 0.2 0.3"),
            ("1..20:x2", "1 2 4 8 16"),
            ("1..4:x1.4", "1 2 3 4"),
            ("1.0..2:x1.4", "1 1.4 1.96"),
            ("256MB..2GB:x2", "256MB 512MB 1GB 2GB"),
            ("2GB..512MB:x2", "2GB 1GB 0.5GB"),
            ("0..1ms:500us", "0ms 500us 1ms"),
            ("../a.toml, b", "../a.toml b"),
        ] {
            assert_eq!(expand(list, &[]).unwrap().join(" "), expected);
        }
    }

    #[test]
    fn a_value_that_the_axis_has_is_not_taken_apart() {
        let known = ["a", "a, b", "a, b, c", "1..3"].map(str::to_owned);
        assert_eq!(
            expand("a, b, c,a, b , 1..3,a", &known).unwrap(),
            ["a, b, c", "a, b", "1..3", "a"]
        );
        assert_eq!(expand("a, bc,", &known).unwrap(), ["a", "bc", ""]);
    }

    #[test]
    fn a_range_without_an_end_or_a_meaning_is_refused() {
        for list in ["1..", "1..9:0", "0..8:x2", "1..8:x1", "1MB..1s", "1..1e90", "1..9:xinf,1..x"]
        {
            assert!(expand(list, &[]).is_err(), "{list}");
        }
    }
}
