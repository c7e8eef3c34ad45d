//! The background writer, after `BgBufferSync`.
//!
//! It runs a little ahead of the clock hand and writes the dirty buffers that are about to be
//! reused, so that backends find clean ones. How far ahead follows from a moving average of recent
//! demand, and it never writes more than `bgwriter_lru_maxpages` a round.

use pgsim_core::Nanos;

use super::Writeback;
use crate::accounts::WaitEvent;
use crate::postgres::Backend;

const SMOOTHING_ROUNDS: f64 = 16.0;
/// Even with no demand it goes round the pool in this time.
const SLOWEST_LAP: Nanos = Nanos::from_millis(120_000);
/// With nothing to do it sleeps this many times longer, unless the clock hand moves.
const HIBERNATION: u64 = 50;

fn smooth(average: &mut f64, sample: f64) {
    *average += (sample - *average) / SMOOTHING_ROUNDS;
}

pub async fn run(me: &Backend<'_>) {
    let (delay, most_pages, multiplier) = {
        let settings = me.settings();
        let delay = Nanos::from_micros(settings.duration("bgwriter_delay").unwrap_or(0));
        (
            delay,
            settings.integer("bgwriter_lru_maxpages").unwrap_or(0),
            settings.real("bgwriter_lru_multiplier").unwrap_or(0.0),
        )
    };
    let capacity = u64::from(me.db().buffers.capacity());
    let counters = || (me.db().buffers.ticks, me.db().buffers.allocations);
    let mut writeback = Writeback::new(me, "bgwriter_flush_after");
    let (mut hand, mut allocations) = counters();
    // Buffers wanted in a round, and ticks of the hand for each reusable one.
    let (mut demand, mut density) = (0.0, 10.0);
    let (mut next, mut hibernates) = (hand, false);
    loop {
        if hibernates {
            let sleeping = &me.server.background.hibernating_writer;
            me.sync().await;
            sleeping.set(Some(me.id()));
            me.idle_until(me.now() + delay * HIBERNATION).await;
            sleeping.set(None);
        } else {
            me.block_until(WaitEvent::Idle, me.now() + delay).await;
        }
        let (last_hand, last_allocations) = (hand, allocations);
        (hand, allocations) = counters();
        let (ticks, wanted) = ((hand - last_hand) as f64, (allocations - last_allocations) as f64);
        next = next.max(hand);
        let has_nothing_to_do = most_pages == 0 || me.db().buffers.has_free();
        hibernates = wanted == 0.0 && (has_nothing_to_do || next == hand + capacity);
        if has_nothing_to_do {
            continue;
        }
        if ticks > 0.0 && wanted > 0.0 {
            smooth(&mut density, ticks / wanted);
        }
        smooth(&mut demand, wanted);
        demand = demand.max(wanted);

        let ready = (next - hand) as f64 / density;
        let to_find = (demand * multiplier - ready)
            .max(capacity as f64 * delay.seconds() / SLOWEST_LAP.seconds());
        let (first, mut found, mut written) = (next, 0.0, 0);
        while next < hand + capacity && found < to_find && written < most_pages {
            let buffer = me.db().buffers.at_tick(next);
            let descriptor = *me.db().buffers.get(buffer);
            next += 1;
            if descriptor.pins == 0 && descriptor.usage == 0 {
                found += 1.0;
                written += i64::from(writeback.write(me, buffer).await);
            }
        }
        if found > 0.0 {
            smooth(&mut density, (next - first) as f64 / found);
        }
    }
}
