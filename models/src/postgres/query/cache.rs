//! When a statement is planned, after `plancache.c`.
//!
//! The server plans an unprepared statement every time, and is charged for that. The simulator
//! does so only when the answer could differ.

use std::rc::Rc;

use super::Request;
use super::plan::{CacheMode, Knobs, Plan};
use super::tree::Tree;
use crate::postgres::Backend;
use crate::postgres::datum::Value;
use crate::postgres::ids::Xid;

/// A prepared statement is planned for its values this often before a generic plan is considered.
const TRIAL_PLANS: u32 = 5;
/// What the planner thinks its own work costs, in operators for each table.
const PLANNING_OPERATORS: f64 = 1000.0;
/// A plan is made again once a table's size has moved by one part in this many.
const SIZE_TOLERANCE: u32 = 32;

pub struct Plans {
    /// The latest custom plan and the latest generic one, for whoever would make the same.
    shared: [Option<(Knobs, Rc<Plan>)>; 2],
    /// By backend.
    sessions: Vec<Session>,
    pub latest: Option<Rc<Plan>>,
    /// The newest `check_xmin` of its tables' indexes, if a snapshot may still be too old for that.
    check_xmin: Option<Xid>,
}

/// One backend's history with a prepared statement. It keeps its generic plan however the tables
/// grow, so backends that made theirs at different moments may scan in different ways.
#[derive(Clone, Default)]
struct Session {
    generic: Option<Rc<Plan>>,
    custom_runs: u32,
    custom_costs: f64,
}

impl Plans {
    pub fn new(me: &Backend<'_>, tree: &Tree) -> Self {
        let db = me.db();
        let tables = tree.tables.iter().flat_map(|(placed, _)| db.catalog.family(placed.table.id));
        let newest = tables
            .filter_map(|table| table.indexes.iter().map(|it| db.relation(it.id).check_xmin).max());
        let check_xmin = newest.max().filter(|xid| *xid >= db.transactions.horizon());
        Self { shared: [None, None], sessions: Vec::new(), latest: None, check_xmin }
    }

    /// Also returns whether the server would have planned it just now.
    #[inline]
    pub fn choose(
        &mut self,
        me: &Backend<'_>,
        tree: &Tree,
        request: Request<'_>,
    ) -> (Rc<Plan>, bool) {
        let chosen = match request.is_prepared {
            // A transient plan, which leaves an index out. The server keeps it while its xmin lasts.
            _ if self.check_xmin.is_some_and(|xid| me.may_predate(xid)) => {
                (Rc::new(Plan::new(me, tree, Some(request.parameters))), true)
            }
            true => self.for_prepared(me, tree, request.parameters),
            false => (self.make(me, tree, Some(request.parameters)), true),
        };
        if !self.latest.as_ref().is_some_and(|latest| Rc::ptr_eq(latest, &chosen.0)) {
            self.latest = Some(chosen.0.clone());
        }
        chosen
    }

    /// Follows `choose_custom_plan`.
    #[inline]
    fn for_prepared(
        &mut self,
        me: &Backend<'_>,
        tree: &Tree,
        parameters: &[Value],
    ) -> (Rc<Plan>, bool) {
        let (own, knobs) = (me.id().index(), me.config().planner);
        if self.sessions.len() <= own {
            self.sessions.resize(own + 1, Session::default());
        }
        let Session { custom_runs, custom_costs, .. } = self.sessions[own];
        let is_certain = !tree.has_parameters || knobs.cache_mode == CacheMode::Generic;
        if is_certain || knobs.cache_mode == CacheMode::Auto && custom_runs >= TRIAL_PLANS {
            let kept = self.sessions[own].generic.take();
            let is_fresh = kept.is_none();
            let plan = kept.unwrap_or_else(|| self.make(me, tree, None));
            let plan = self.sessions[own].generic.insert(plan);
            if is_certain || plan.cost < custom_costs / f64::from(custom_runs) {
                return (plan.clone(), is_fresh);
            }
        }
        let (plan, session) = (self.make(me, tree, Some(parameters)), &mut self.sessions[own]);
        session.custom_runs = custom_runs.saturating_add(1);
        session.custom_costs +=
            plan.cost + PLANNING_OPERATORS * knobs.operator * (tree.tables.len() + 1) as f64;
        (plan, true)
    }

    /// The plan that the planner would make now.
    #[inline(never)]
    fn make(&mut self, me: &Backend<'_>, tree: &Tree, parameters: Option<&[Value]>) -> Rc<Plan> {
        let (knobs, shared) =
            (me.config().planner, &mut self.shared[usize::from(parameters.is_none())]);
        let is_near = |(id, pages): &(_, u32)| {
            me.db().relation(*id).blocks().abs_diff(*pages) <= pages / SIZE_TOLERANCE
        };
        match shared {
            Some((then, plan))
                if *then == knobs && !plan.hangs_on_values && plan.sizes.iter().all(is_near) =>
            {
                plan.clone()
            }
            _ => shared.insert((knobs, Rc::new(Plan::new(me, tree, parameters)))).1.clone(),
        }
    }
}
