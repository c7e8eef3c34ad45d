//! When a statement is planned, after `plancache.c`.
//!
//! The server plans an unprepared statement every time, and is charged for that. The simulator
//! does so only when the answer could differ.

use std::rc::Rc;

use super::Request;
use super::plan::{CacheMode, Knobs, Plan};
use super::tree::Tree;
use crate::postgres::Backend;

/// A prepared statement is planned for its values this often before a generic plan is considered.
const TRIAL_PLANS: u32 = 5;
/// What the planner thinks its own work costs, in operators for each table.
const PLANNING_OPERATORS: f64 = 1000.0;
/// A plan is made again once a table's size has moved by one part in this many.
const SIZE_TOLERANCE: u32 = 32;

#[derive(Default)]
pub struct Plans {
    knobs: Option<Knobs>,
    custom: Option<Rc<Plan>>,
    generic: Option<Rc<Plan>>,
    custom_runs: u32,
    custom_costs: f64,
    pub latest: Option<Rc<Plan>>,
}

impl Plans {
    /// Also returns whether the server would have planned it just now.
    #[inline]
    pub fn choose(
        &mut self,
        me: &Backend<'_>,
        tree: &Tree,
        request: Request<'_>,
    ) -> (Rc<Plan>, bool) {
        let knobs = me.config().planner;
        if self.knobs != Some(knobs) {
            *self = Self { knobs: Some(knobs), ..Self::default() };
        }
        let generic = request.is_prepared.then(|| self.generic(me, tree, knobs)).flatten();
        let is_custom = generic.is_none();
        let plan = generic.unwrap_or_else(|| self.custom(me, tree, request));
        if is_custom && request.is_prepared {
            self.custom_runs = self.custom_runs.saturating_add(1);
            self.custom_costs +=
                plan.cost() + PLANNING_OPERATORS * knobs.operator * (tree.tables.len() + 1) as f64;
        }
        self.latest = Some(plan.clone());
        (plan, is_custom)
    }

    /// Follows `choose_custom_plan`.
    #[inline]
    fn generic(&mut self, me: &Backend<'_>, tree: &Tree, knobs: Knobs) -> Option<Rc<Plan>> {
        let is_certain = !tree.has_parameters || knobs.cache_mode == CacheMode::Generic;
        if !is_certain && (knobs.cache_mode == CacheMode::Custom || self.custom_runs < TRIAL_PLANS)
        {
            return None;
        }
        let plan = self.generic.get_or_insert_with(|| Rc::new(Plan::new(me, tree, None)));
        (is_certain || plan.cost() < self.custom_costs / f64::from(self.custom_runs))
            .then(|| plan.clone())
    }

    #[inline]
    fn custom(&mut self, me: &Backend<'_>, tree: &Tree, request: Request<'_>) -> Rc<Plan> {
        let still_holds = |plan: &Rc<Plan>| {
            let is_near = |(id, pages): &(_, u32)| {
                me.db().relation(*id).blocks().abs_diff(*pages) <= pages / SIZE_TOLERANCE
            };
            !plan.hangs_on_values && plan.sizes.iter().all(is_near)
        };
        let plan = self.custom.take().filter(still_holds);
        self.custom
            .insert(plan.unwrap_or_else(|| Rc::new(Plan::new(me, tree, Some(request.parameters)))))
            .clone()
    }
}
