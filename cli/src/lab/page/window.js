// Unpacks a window on a run, and answers what was going on at a moment. Times are in nanoseconds.

/** @import { PackedWindow } from "./types.js" */

/**
 * @typedef {{from: number, to: number}} Stretch
 * @typedef {Stretch & {event: string, socket: number | null, lock: [number, boolean] | null, leader: number | null}} Span
 * @typedef {{process: number, name: string, isBackend: boolean, spans: Span[], statements: (Stretch & {text: string})[]}} Lane
 * @typedef {Stretch & {process: number, isExclusive: boolean, group: number}} Hold
 * @typedef {Stretch & {source: number, target: number}} Transfer
 * @typedef {Stretch & {process: number, isExclusive: boolean}} Wait
 * @typedef {{name: string, isWhole: boolean, waited: number, stalled: number, holds: Hold[], transfers: Transfer[], waits: Wait[]}} Lock
 * @typedef {Stretch & {waiter: number, blocker: number, wants: string}} Edge
 * @typedef {ReturnType<typeof unpack>} Recording
 */

/**
 * @template T
 * @param {number[]} flat
 * @param {number} width
 * @param {(fields: number[], previous: T | undefined) => T} make
 */
function records(flat, width, make) {
  /** @type {T[]} */
  const made = [];
  for (let at = 0; at < flat.length; at += width) made.push(make(flat.slice(at, at + width), made.at(-1)));
  return made;
}

/** @param {number} from @param {number} length */
function lasting(from, length) {
  return { from, to: from + length };
}

/** @param {PackedWindow} packed @param {PackedWindow["lanes"][0]} lane @returns {Lane} */
function unpackLane(packed, lane) {
  /** @type {Span[]} */
  const spans = records(lane.spans, 2, ([length, state], /** @type {Span | undefined} */ last) => {
    const [event, socket, lock, leader] = packed.states[state];
    return { ...lasting(last?.to ?? 0, length), event, socket, lock, leader };
  });
  /** @type {Lane["statements"]} */
  const statements = records(lane.statements, 3, ([gap, length, text], last) => ({
    ...lasting((last?.to ?? 0) + gap, length),
    text: packed.texts[text],
  }));
  return { ...lane, spans, statements };
}

/** @param {PackedWindow["locks"][0]} lock @param {number} place @param {PackedWindow["locks"]} all @returns {Lock} */
function unpackLock(lock, place, all) {
  /** @type {Hold[]} */
  const holds = records(lock.holds, 4, ([gap, length, process, how], last) => ({
    ...lasting((last?.from ?? 0) + gap, length),
    process,
    isExclusive: how > 0,
    group: Math.max(how - 1, 0),
  }));
  /** @type {Transfer[]} */
  const transfers = records(lock.transfers, 4, ([gap, length, source, target], last) => ({
    ...lasting((last?.to ?? 0) + gap - length, length),
    source,
    target,
  }));
  const namesakes = all.slice(0, place).filter((other) => other.name === lock.name).length;
  const name = namesakes ? `${lock.name} (${namesakes + 1})` : lock.name;
  return { ...lock, name, holds, transfers, waits: [] };
}

/** @param {PackedWindow} packed */
export function unpack(packed) {
  const all = packed.lanes.map((lane) => unpackLane(packed, lane));
  const lanes = all.filter((lane) => lane.isBackend || lane.spans.some((span) => span.event !== "Idle"));
  const locks = packed.locks.map(unpackLock);
  for (const { process, spans } of lanes) {
    for (const { from, to, lock } of spans) {
      if (lock) locks[lock[0]].waits.push({ from, to, process, isExclusive: lock[1] });
    }
  }
  for (const lock of locks) lock.waits.sort((a, b) => a.from - b.from);
  /** @type {Edge[]} */
  const edges = records(packed.edges, 5, ([from, length, waiter, blocker, wants]) => ({
    ...lasting(from, length),
    waiter,
    blocker,
    wants: packed.wants[wants],
  }));
  const byProcess = new Map(all.map((lane) => [lane.process, lane]));
  /** @param {number} process */
  const nameOf = (process) => byProcess.get(process)?.name ?? `process ${process}`;
  return { ...packed, lanes, locks, edges, byProcess, nameOf };
}

/** The place of the first that ends after `time`, among stretches in order of their ends. @param {Stretch[]} list @param {number} time */
export function firstAfter(list, time) {
  let [low, high] = [0, list.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (list[middle].to <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** @template {Stretch} T @param {T[]} list In order, with no overlap. @param {number} time */
export function oneAt(list, time) {
  const found = list.at(firstAfter(list, time));
  return found && found.from <= time ? found : undefined;
}

/** @template {Stretch} T @param {T[]} list @param {number} time */
export function allAt(list, time) {
  return list.filter(({ from, to }) => from <= time && time < to);
}

/** Every moment at which one of them begins or ends, in order. @param {Stretch[]} list */
export function moments(list) {
  return [...new Set(list.flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);
}
