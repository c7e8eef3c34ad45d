//! A trace, made small for the page. Times are nanoseconds from the window's start, and the long
//! lists are flat: so many numbers for each record. `page/window.js` unpacks them.

use std::collections::BTreeMap;

use pgsim_models::trace::{Hold, Kind, Span, State, Trace, Transfer};
use serde_json::{Value, json};

use crate::trace::dot;

const MOST_LANES: usize = 1024;
/// The busiest locks come with their cache lines' moves, as does any that had a group. Any other
/// that had a waiter comes without.
const LOCKS_IN_FULL: usize = 3;

/// Gives each different value a number.
struct Table<T>(BTreeMap<T, usize>);

impl<T: Ord> Table<T> {
    fn new() -> Self {
        Self(BTreeMap::new())
    }

    fn number(&mut self, value: T) -> usize {
        let next = self.0.len();
        *self.0.entry(value).or_insert(next)
    }

    fn values(self) -> Vec<T> {
        let by_number: BTreeMap<_, _> = self.0.into_iter().map(|(it, n)| (n, it)).collect();
        by_number.into_values().collect()
    }
}

#[derive(Clone, Default)]
struct Use<'t> {
    waited: u64,
    stalled: u64,
    holds: Vec<&'t Hold>,
    transfers: Vec<&'t Transfer>,
}

impl Use<'_> {
    fn is_whole(&self, place: usize) -> bool {
        place < LOCKS_IN_FULL || self.holds.iter().any(|hold| hold.group > 1)
    }
}

/// The locks worth showing, the busiest first, each with its number in the trace.
fn rank(trace: &Trace) -> Vec<(usize, Use<'_>)> {
    let mut uses = vec![Use::default(); trace.locks.len()];
    for span in &trace.spans {
        span.lock.inspect(|(lock, _)| uses[*lock as usize].waited += span.to - span.from);
    }
    for transfer in &trace.transfers {
        uses[transfer.lock as usize].stalled += transfer.to - transfer.asked;
        uses[transfer.lock as usize].transfers.push(transfer);
    }
    trace.holds.iter().for_each(|hold| uses[hold.lock as usize].holds.push(hold));
    let is_lock = |(number, _): &(usize, _)| trace.locks[*number].tranche.is_some();
    let mut ranked: Vec<_> = uses.into_iter().enumerate().filter(is_lock).collect();
    ranked.sort_by_key(|(_, it)| std::cmp::Reverse((it.waited + it.stalled, it.holds.len())));
    let is_shown = |place: usize, it: &Use<'_>| it.is_whole(place) || it.waited > 0;
    (0..).zip(ranked).filter(|(place, it)| is_shown(*place, &it.1)).map(|it| it.1).collect()
}

fn lock(trace: &Trace, place: usize, (number, mut used): (usize, Use<'_>)) -> Value {
    let (known, is_whole) = (&trace.locks[number], used.is_whole(place));
    let page = known.page.as_ref().map(|(relation, block)| format!(", page {block} of {relation}"));
    used.holds.sort_by_key(|it| it.from);
    used.transfers.sort_by_key(|it| it.to);
    let (mut holds, mut transfers) = (Vec::new(), Vec::new());
    let mut last = trace.from;
    for it in used.holds {
        // 0 is shared, 1 exclusive, and more the leader of a group of one fewer.
        let how = u64::from(it.is_exclusive) + u64::from(it.group);
        let gap = it.from - std::mem::replace(&mut last, it.from);
        holds.extend([gap, it.to - it.from, it.process.into(), how]);
    }
    last = trace.from;
    for it in used.transfers.iter().filter(|_| is_whole) {
        let [source, target] = [it.source, it.target].map(|place| trace.socket(place).into());
        let gap = it.to - std::mem::replace(&mut last, it.to);
        transfers.extend([gap, it.to - it.asked, source, target]);
    }
    json!({
        "name": known.tranche.unwrap_or_default().to_owned() + &page.unwrap_or_default(),
        "isWhole": is_whole,
        "waited": used.waited,
        "stalled": used.stalled,
        "holds": holds,
        "transfers": transfers,
    })
}

pub fn compact(trace: &Trace) -> Value {
    let (ranked, count) = (rank(trace), trace.processes.len().min(MOST_LANES));
    let places: BTreeMap<_, _> = (0..).zip(&ranked).map(|(place, it)| (it.0, place)).collect();
    let has_lane = |process: u32| {
        (process as usize) < count && trace.processes[process as usize].kind != Kind::Client
    };
    let state = |span: &Span| {
        let lock: Option<(&u32, bool)> =
            span.lock.and_then(|(lock, mode)| Some((places.get(&(lock as usize))?, mode)));
        match span.state {
            State::Running(place) => ("CPU", Some(trace.socket(place)), lock, span.leader),
            State::Waiting(event) => (trace.wait_events[event], None, lock, span.leader),
        }
    };
    let (mut states, mut spans) = (Table::new(), vec![Vec::new(); count]);
    for span in trace.spans.iter().filter(|span| has_lane(span.process)) {
        spans[span.process as usize]
            .extend([span.to - span.from, states.number(state(span)) as u64]);
    }
    let mut statements = vec![(trace.from, Vec::new()); count];
    for it in trace.statements.iter().filter(|it| has_lane(it.process)) {
        let (last, list) = &mut statements[it.process as usize];
        list.extend([it.from - std::mem::replace(last, it.to), it.to - it.from, it.text as u64]);
    }
    let (mut wants, mut edges) = (Table::new(), Vec::new());
    for it in trace.edges.iter().filter(|it| has_lane(it.waiter) && has_lane(it.blocker)) {
        edges.extend([it.from - trace.from, it.to.saturating_sub(it.from), it.waiter.into()]);
        edges.extend([it.blocker.into(), wants.number(&it.wants) as u64]);
    }
    let lanes = (0..count).filter(|process| !spans[*process].is_empty()).map(|process| {
        let it = &trace.processes[process];
        json!({
            "process": process,
            "name": it.name,
            "isBackend": it.kind == Kind::Backend,
            "spans": spans[process],
            "statements": statements[process].1,
        })
    });
    json!({
        "start": trace.from,
        "length": trace.to - trace.from,
        "sockets": trace.sockets,
        "lanes": lanes.collect::<Vec<_>>(),
        "states": states.values(),
        "texts": trace.texts,
        "edges": edges,
        "wants": wants.values(),
        "deadlocks": trace.deadlock_count,
        "dot": dot::deadlocks(trace),
        "pages": trace.pages,
        "locks": (0..).zip(ranked).map(|(place, it)| lock(trace, place, it)).collect::<Vec<_>>(),
    })
}
