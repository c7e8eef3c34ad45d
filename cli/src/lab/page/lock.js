// One lock: who holds it, who queues, the groups behind their leaders, and where its cache line is.

/** @import { Cursor } from "./cursor.js" */
/** @import { View } from "./views.js" */
/** @import { Lock, Recording } from "./window.js" */
import { colourOf } from "./colours.js";
import { button, fill, html, menu, paint } from "./dom.js";
import { counted, duration, number } from "./format.js";
import * as state from "./state.js";
import { allAt, firstAfter, moments, oneAt } from "./window.js";

const MOST_CHIPS = 22;
/** Which followers belong to which lock. @type {[RegExp, RegExp][]} */
const GROUPS = [
  [/^(CLogControl|XactSLRU)/, /^IPC:(Clog|Xact)Group/],
  [/^ProcArray/, /^IPC:ProcArray/i],
];
const [EXCLUSIVE, SHARED, LINE] = ["#dd5a2c", "#2e9e6b", "#2f7fd6"];

/** @param {Lock} lock */
function followersEvent(lock) {
  return GROUPS.find(([name]) => name.test(lock.name))?.[1];
}

/** @param {Recording} recording @param {{process: number, isExclusive?: boolean}[]} members */
function chips(recording, members) {
  const made = members.slice(0, MOST_CHIPS).map(({ process, isExclusive }) => {
    const [name, mode] = [
      recording.nameOf(process),
      { true: "exclusive", false: "shared" }[String(isExclusive)],
    ];
    return html(
      "span",
      { class: `chip ${mode ?? ""}`, title: `${name} ${mode ?? ""}` },
      name.replace(/^client /, ""),
    );
  });
  return [...made, members.length > MOST_CHIPS && `and ${members.length - MOST_CHIPS} more`];
}

/** Each leader's followers at a moment, the largest group first. @param {Recording} recording @param {RegExp} event @param {number} time */
function groupsAt({ lanes }, event, time) {
  /** @type {Map<number, {process: number}[]>} */
  const groups = new Map();
  for (const lane of lanes) {
    const span = oneAt(lane.spans, time);
    if (span && span.leader !== null && event.test(span.event)) {
      groups.set(span.leader, [...(groups.get(span.leader) ?? []), lane]);
    }
  }
  return [...groups].sort((a, b) => b[1].length - a[1].length);
}

/** @param {Recording} recording @param {Lock} lock @param {number} time */
function people(recording, lock, time) {
  const [holders, queue] = [allAt(lock.holds, time), allAt(lock.waits, time)];
  /** @param {string} name @param {(Node | string | false)[]} contents */
  const row = (name, ...contents) => [html("dt", {}, name), html("dd", {}, ...contents)];
  const event = followersEvent(lock);
  const groups = (event ? groupsAt(recording, event, time) : [])
    .slice(0, 2)
    .flatMap(([leader, followers]) => {
      const has = (/** @type {{process: number}[]} */ list) => list.some((it) => it.process === leader);
      const doing = has(holders) ? "holds the lock for" : has(queue) ? "queues on behalf of" : "leads";
      return row(
        "Group",
        ...chips(recording, [{ process: leader, isExclusive: true }]),
        doing,
        ...chips(recording, followers),
      );
    });
  return [
    ...row(
      "Held by",
      ...chips(recording, holders),
      !holders.length &&
        (queue.length
          ? "nobody: a release hands it to no one, and whoever is woken has to try again"
          : "nobody"),
    ),
    ...row(`Asleep: ${queue.length}`, ...chips(recording, queue), !queue.length && "no queue"),
    ...groups,
  ];
}

/** @param {Recording} recording @param {Lock} lock @param {number} time */
function sockets(recording, lock, time) {
  const next = firstAfter(lock.transfers, time);
  const owner = lock.transfers[next - 1]?.target ?? lock.transfers[0]?.source;
  const stalled = allAt(lock.transfers, time);
  return Array.from({ length: recording.sockets }, (_, socket) => {
    const waiting = stalled.filter((it) => it.target === socket).length;
    return html(
      "div",
      { class: socket === owner ? "socket owner" : "socket" },
      html("b", {}, `Socket ${socket}`),
      html("span", {}, socket === owner ? "■ has the line" : ""),
      html("span", {}, waiting ? `${waiting} stalled for it` : ""),
    );
  });
}

/** Holds, the queue's length and the line's socket, over the visible stretch. @param {HTMLCanvasElement} canvas @param {Recording} recording @param {Lock} lock @param {Cursor} cursor */
function drawStrip(canvas, recording, lock, cursor) {
  const em = Number.parseFloat(getComputedStyle(canvas).fontSize);
  const [left, rung] = [10 * em, Math.min(1.2, 10 / recording.sockets) * em];
  const [holdsAt, queueAt, lineAt] = [2 * em, 4 * em, 8 * em];
  const bottom = lineAt + rung * recording.sockets;
  const surface = paint(canvas, bottom);
  const { pen, width, ink } = surface;
  const x = cursor.scale(left, width);
  const isVisible = (/** @type {{from: number, to: number}} */ it) =>
    it.to > cursor.from && it.from < cursor.from + cursor.width;

  for (const hold of lock.holds.filter(isVisible)) {
    pen.fillStyle = hold.isExclusive ? EXCLUSIVE : SHARED;
    pen.fillRect(x(hold.from), holdsAt, Math.max(x(hold.to) - x(hold.from), 1), 1.4 * em);
  }
  /** How many of them go on at each pixel. @param {{from: number, to: number}[]} waits */
  const depths = (waits) => {
    const counts = new Array(Math.ceil(width) + 1).fill(0);
    for (const wait of waits.filter(isVisible)) {
      for (let at = Math.round(x(wait.from)); at < Math.round(x(wait.to)); at++) counts[at]++;
    }
    return counts;
  };
  const event = followersEvent(lock);
  const following = event
    ? recording.lanes.flatMap((lane) => lane.spans.filter((it) => event.test(it.event)))
    : [];
  const [queue, followers] = [depths(lock.waits), depths(following)];
  const deepest = Math.max(...queue.map((count, at) => count + followers[at]));
  const unit = (3.2 * em) / (deepest || 1);
  /** @type {[string | undefined, (at: number) => number][]} */
  const layers = [
    [following[0]?.event, (at) => queue[at] + followers[at]],
    [`LWLock:${lock.name}`, (at) => queue[at]],
  ];
  for (const [name, depth] of layers) {
    pen.fillStyle = name ? colourOf(name) : "transparent";
    for (let at = 0; at < width; at++) pen.fillRect(at, queueAt + 3.2 * em, 1, -unit * depth(at));
  }

  const first = firstAfter(lock.transfers, cursor.from);
  const moves = lock.transfers.slice(first, firstAfter(lock.transfers, cursor.from + cursor.width) + 1);
  const y = (/** @type {number} */ socket) => lineAt + (socket + 0.5) * rung;
  pen.beginPath();
  pen.moveTo(left, y(moves[0]?.source ?? 0));
  for (const { to, source, target } of moves) {
    pen.lineTo(x(to), y(source));
    pen.lineTo(x(to), y(target));
  }
  [pen.strokeStyle, pen.lineWidth] = [LINE, moves.length > width / 4 ? 0.5 : 1.5];
  pen.stroke();

  pen.fillStyle = ink;
  pen.fillText("Held", 0, holdsAt + 0.7 * em);
  pen.fillText(`Asleep, up to ${deepest}`, 0, queueAt + 1.2 * em);
  if (following.length) pen.fillText("(pale: followers)", 0, queueAt + 2.4 * em);
  for (let socket = 0; socket < recording.sockets; socket += Math.ceil(em / rung)) {
    pen.fillText(`Line in socket ${socket}`, 0, y(socket));
  }
  cursor.drawAxis(surface, left, bottom);
  return left;
}

/** @param {Recording} recording @param {Lock} lock */
function figures({ length }, lock) {
  const far = lock.transfers.filter((it) => it.source !== it.target).length;
  const line = ` Its cache line moved ${counted(lock.transfers.length, "time")}, ${number(far)} of them between sockets, with ${number(lock.stalled / length)} cores stalled for it on average.`;
  const taken = `In these ${duration(length)} it was taken ${counted(lock.holds.length, "time")}, with ${number(lock.waited / length)} backends asleep for it on average.`;
  return taken + (lock.isWhole ? line : " Cache lines are kept only for the busiest locks.");
}

/** @param {Recording} recording @param {Cursor} cursor @param {string | null | undefined} preferred @returns {View} */
export function oneLock(recording, cursor, preferred) {
  const { locks } = recording;
  const named = (/** @type {unknown} */ name) => locks.find((it) => it.name === name);
  let lock = named(state.get("lock")) ?? named(preferred) ?? locks[0];
  if (!lock) return { element: html("p", {}, "Nobody took a lightweight lock in this window."), draw() {} };

  const canvas = html("canvas", {
    role: "application",
    "aria-label": "The lock over time. Left and right step.",
  });
  const [who, where, summary] = [
    html("dl", { class: "people" }),
    html("div", { class: "sockets" }),
    html("p", { class: "caption" }),
  ];
  const largest = () =>
    lock.holds.reduce((most, it) => (it.group > most.group ? it : most), { group: 1, from: 0 });
  const toGroup = button("Largest group", () => cursor.go(largest().from));
  let left = 0;
  cursor.attach(canvas, () => left);

  function draw() {
    toGroup.hidden = largest().group < 2;
    who.classList.toggle("grouped", !toGroup.hidden);
    fill(who, ...people(recording, lock, cursor.time));
    fill(where, ...(lock.isWhole ? sockets(recording, lock, cursor.time) : []));
    summary.textContent = figures(recording, lock);
    left = drawStrip(canvas, recording, lock, cursor);
  }

  const choose = menu(
    "Lock",
    locks.map(({ name }) => [name, name]),
    lock.name,
    (name) => {
      lock = named(name) ?? lock;
      state.remember({ lock: name });
      draw();
    },
  );
  const key = [
    html("span", { class: "chip exclusive" }, "exclusive"),
    html("span", { class: "chip shared" }, "shared"),
  ];
  const bar = html("div", { class: "toolbar" }, choose, toGroup, "Clients by number:", ...key);
  const arrivals = () => lock.transfers.map(({ to }) => ({ from: to, to }));
  return {
    element: html("div", {}, cursor.element, bar, who, where, canvas, summary),
    draw,
    stops: () => moments([...lock.holds, ...lock.waits, ...arrivals()]),
  };
}
