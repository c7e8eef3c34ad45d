//! Solves CPU times for a factor on each cost.
//!
//! There are more costs than probes, so the default table is the prior. The logarithm of a factor
//! is the sum of three normal variables: one that all costs share, one that its family shares and
//! one of its own. The answer is the most probable set of factors, by Gauss-Newton steps. A cost
//! that no probe is charged thus follows its family, and failing that the whole table.

use wildmatch::WildMatch;

/// Standard deviations of the three logarithms.
const OF_ALL: f64 = 1.0;
const OF_FAMILY: f64 = 0.25;
const OF_ITS_OWN: f64 = 0.25;
const STEPS: usize = 12;

/// Operations that a machine or a build is likely to speed up or slow down together. The first
/// pattern that matches decides.
const FAMILIES: [&str; 11] = [
    "*_looped executor_row btree_next heap_fetch lwlock scan_* operator* aggregate_row hash_row tuple_* warm_*",
    "client_*",
    "socket_*",
    "connect cold_session disconnect",
    "parse* plan_scan plan_insert",
    "statement_* plan_cached executor_* transaction relation_lock snapshot*",
    "buffer_read buffer_write relation_extend wal_write clog_read_page page_fault",
    "btree_level btree_scan buffer_lookup",
    "heap_* btree_* commit heavy_lock xid_* clog_* wal_* prune_item fsm_search",
    "sort_* *_allocate aset_free collated_compare",
    "row_send column_send send_kilobyte",
];

/// A time that was measured, and what the model says it is made of.
#[derive(Clone, Debug)]
pub struct Equation {
    /// The time of each operation at its default cost.
    pub terms: Vec<f64>,
    /// The time that no cost governs.
    pub fixed: f64,
    pub measured: f64,
    /// The standard deviation of the logarithm of the error that is to be expected.
    pub noise: f64,
}

impl Equation {
    pub fn predict(&self, factors: &[f64]) -> f64 {
        self.fixed + dot(&self.terms, factors)
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// The covariances of the factors' logarithms.
pub struct Prior(Vec<Vec<f64>>);

impl Prior {
    pub fn new(names: &[&str]) -> Self {
        let family = |name: &&str| {
            let is_member =
                |patterns: &&str| patterns.split(' ').any(|it| WildMatch::new(it).matches(name));
            FAMILIES.iter().position(is_member)
        };
        let families: Vec<_> = names.iter().map(family).collect();
        let covariance = |a: usize, b: usize| {
            let are_kin = a == b || (families[a].is_some() && families[a] == families[b]);
            OF_ALL.powi(2)
                + f64::from(are_kin) * OF_FAMILY.powi(2)
                + f64::from(a == b) * OF_ITS_OWN.powi(2)
        };
        Self(
            (0..names.len())
                .map(|a| (0..names.len()).map(|b| covariance(a, b)).collect())
                .collect(),
        )
    }

    pub fn factors(&self, equations: &[&Equation]) -> Vec<f64> {
        let mut logs = vec![0.0_f64; self.0.len()];
        for _ in 0..STEPS {
            let factors: Vec<f64> = logs.iter().map(|log| log.exp()).collect();
            // An operation's share of a time is the slope of one logarithm against the other.
            let shares = |equation: &&Equation| {
                let whole = equation.predict(&factors);
                equation
                    .terms
                    .iter()
                    .zip(&factors)
                    .map(|(term, factor)| term * factor / whole)
                    .collect()
            };
            let slopes: Vec<Vec<f64>> = equations.iter().map(shares).collect();
            let pulls: Vec<Vec<f64>> = slopes
                .iter()
                .map(|slope| self.0.iter().map(|row| dot(row, slope)).collect())
                .collect();
            let row = |(at, (equation, slope)): (usize, (&&Equation, &Vec<f64>))| {
                let mut row: Vec<f64> = pulls.iter().map(|pull| dot(slope, pull)).collect();
                row[at] += equation.noise.powi(2);
                row.push((equation.measured / equation.predict(&factors)).ln() + dot(slope, &logs));
                row
            };
            let weights = eliminate(equations.iter().zip(&slopes).enumerate().map(row).collect());
            for (op, log) in logs.iter_mut().enumerate() {
                let aim: f64 =
                    pulls.iter().zip(&weights).map(|(pull, weight)| pull[op] * weight).sum();
                *log += (aim - *log).clamp(-1.0, 1.0);
            }
        }
        logs.into_iter().map(f64::exp).collect()
    }
}

/// Solves a positive definite system, each row of which ends with its right-hand side.
fn eliminate(mut rows: Vec<Vec<f64>>) -> Vec<f64> {
    for at in 0..rows.len() {
        let pivot: Vec<f64> = rows[at].iter().map(|cell| cell / rows[at][at]).collect();
        for row in &mut rows {
            let multiple = row[at];
            row.iter_mut().zip(&pivot).for_each(|(cell, pivot)| *cell -= multiple * pivot);
        }
        rows[at] = pivot;
    }
    rows.iter().map(|row| row[rows.len()]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_factors_come_back_and_an_unprobed_cost_follows_its_family() {
        let truth = [3.0, 0.5, 1.5, f64::NAN];
        let equation = |terms: [f64; 3]| Equation {
            measured: 1.0 + dot(&terms, &truth),
            terms: [&terms[..], &[0.0]].concat(),
            fixed: 1.0,
            noise: 0.001,
        };
        let equations = [[5.0, 1.0, 1.0], [1.0, 9.0, 0.0], [2.0, 2.0, 7.0]].map(equation);
        let prior = Prior::new(&["sort_row", "socket_send", "parse", "sort_tie"]);
        let factors = prior.factors(&equations.each_ref());
        for (found, true_factor) in factors.iter().zip(&truth[..3]) {
            assert!((found / true_factor - 1.0).abs() < 0.01, "{factors:?}");
        }
        assert!(factors[3] > factors[2] && factors[3] < factors[0], "{factors:?}");
    }
}
