// The wait-for graph at the cursor. Arrows go from a waiter to what is in its way, right to left.

/** @import { Cursor } from "./cursor.js" */
/** @import { View } from "./views.js" */
/** @import { Edge, Recording } from "./window.js" */
import { colourOf, explained } from "./colours.js";
import { arrowhead, button, download, fill, html, svg } from "./dom.js";
import { abridged, counted } from "./format.js";
import { allAt, moments, oneAt } from "./window.js";

/**
 * A process, a lightweight lock, or several processes that wait alike.
 * @typedef {{title: string, detail: string, colour: string, blockers: Box[], waiters: Box[], column: number, row: number}} Box
 */

const [WIDTH, HEIGHT, ACROSS, DOWN, MARGIN] = [262, 42, 292, 54, 26];
/** More waiters than this, with nobody behind them, share a box. */
const FEW = 2;

/** @param {string} title @param {string} detail @param {string} colour @returns {Box} */
function box(title, detail, colour) {
  return { title, detail, colour, blockers: [], waiters: [], column: -1, row: 0 };
}

/** @param {Recording} recording @param {number} time */
function boxesAt(recording, time) {
  /** @type {Map<number, Box>} */
  const processes = new Map();
  /** @param {number} process */
  const of = (process) => {
    const event = oneAt(recording.byProcess.get(process)?.spans ?? [], time)?.event ?? "";
    const found = processes.get(process) ?? box(recording.nameOf(process), explained(event), colourOf(event));
    processes.set(process, found);
    return found;
  };
  for (const { waiter, blocker, wants } of allAt(recording.edges, time)) {
    of(waiter).blockers.push(of(blocker));
    of(waiter).detail = `wants ${wants}`;
  }
  for (const { process, spans } of recording.lanes) {
    const leader = oneAt(spans, time)?.leader ?? process;
    if (leader !== process) of(process).blockers.push(of(leader));
  }
  const locks = recording.locks.flatMap(({ name, waits, holds }) => {
    const [queue, holders] = [allAt(waits, time), allAt(holds, time)];
    if (!queue.length) return [];
    const lock = box(
      name,
      holders.length ? "a lightweight lock" : "a lightweight lock, between holders",
      "none",
    );
    lock.blockers = holders.map((hold) => of(hold.process));
    for (const wait of queue) of(wait.process).blockers.push(lock);
    return [lock];
  });
  return [...processes.values(), ...locks];
}

/** Those from which the arrows lead back to themselves. @template T @param {T[]} nodes @param {(node: T) => T[]} next */
function inCycles(nodes, next) {
  return nodes.filter((node) => {
    const reached = new Set(next(node));
    for (const other of reached) for (const further of next(other)) reached.add(further);
    return reached.has(node);
  });
}

/** @param {Box} blocker */
function gather(blocker) {
  const isLast = (/** @type {Box} */ it) => !it.waiters.length && it.blockers.length === 1;
  const last = blocker.waiters.filter(isLast);
  const shared = [...new Set(last.map((it) => it.detail))].flatMap((detail) => {
    const alike = last.filter((it) => it.detail === detail);
    return alike.length > FEW ? [{ ...alike[0], title: `${alike.length} backends, each of which` }] : alike;
  });
  return [...blocker.waiters.filter((it) => !isLast(it)), ...shared];
}

/** Lays the graph out as trees, each rooted at something that waits for nothing, or in a cycle. @param {Box[]} boxes @param {Box[]} cyclic */
function layOut(boxes, cyclic) {
  for (const it of boxes) for (const blocker of it.blockers) blocker.waiters.push(it);
  /** @type {Box[]} */
  const placed = [];
  let rows = 0;
  /** @param {Box} it @param {number} column */
  const place = (it, column) => {
    if (it.column >= 0) return;
    [it.column, it.row] = [column, rows];
    placed.push(it);
    const waiters = gather(it).sort((a, b) => Number(cyclic.includes(b)) - Number(cyclic.includes(a)));
    for (const waiter of waiters) place(waiter, column + 1);
    rows = Math.max(rows, it.row + 1);
  };
  for (const root of [...cyclic, ...boxes.filter((it) => !it.blockers.length)]) {
    if (root.column < 0 && rows > 0) rows += 0.3;
    place(root, 0);
  }
  return { placed, rows };
}

/** @param {Box} it */
function corner(it) {
  return [2 + it.column * ACROSS, MARGIN + it.row * DOWN];
}

/** @param {Box} from @param {Box} to @param {boolean} isInCycle */
function arrow(from, to, isInCycle) {
  const [[x1, y1], [x2, y2]] = [corner(from), corner(to)];
  const [start, end, bend] = [y1 + HEIGHT / 2, y2 + HEIGHT / 2, x1 - (ACROSS - WIDTH) / 3];
  const over = `M${x1 + WIDTH / 2} ${y1} V${y1 - MARGIN + 6} H${x2 + WIDTH / 2} V${y2}`;
  const d = from.column > to.column ? `M${x1} ${start} H${bend} V${end} H${x2 + WIDTH}` : over;
  const kind = isInCycle ? "alarm" : "plain";
  return svg("path", { d, class: `arrow ${kind}`, "marker-end": `url(#tip-${kind})` });
}

/** @param {Box} it @param {boolean} isInCycle */
function drawBox(it, isInCycle) {
  const [x, y] = corner(it);
  return svg(
    "g",
    { class: isInCycle ? "box alarm" : "box" },
    svg("title", {}, `${it.title}: ${it.detail}`),
    svg("rect", { x, y, width: WIDTH, height: HEIGHT, rx: it.colour === "none" ? 16 : 3, class: "frame" }),
    svg("rect", { x: x + 1, y: y + 1, width: 7, height: HEIGHT - 2, fill: it.colour }),
    svg("text", { x: x + 14, y: y + 17, class: "strong" }, abridged(it.title, 30)),
    svg("text", { x: x + 14, y: y + 33, class: "small" }, abridged(it.detail, 42)),
  );
}

/**
 * A moment in the middle of the next cycle to close, going round to the start.
 * @param {Recording} recording @param {number} after
 */
function nextCycle({ edges }, after) {
  const inOrder = edges.toSorted(
    (a, b) => Number(a.from <= after) - Number(b.from <= after) || a.from - b.from,
  );
  for (const edge of inOrder) {
    const now = allAt(edges, edge.from);
    const onward = (/** @type {Edge} */ it) => now.filter((other) => other.waiter === it.blocker);
    if (inCycles([edge], onward).length) {
      return (edge.from + Math.min(...inCycles(now, onward).map((it) => it.to))) / 2;
    }
  }
  return undefined;
}

/** @param {Recording} recording @param {Cursor} cursor @returns {View} */
export function waitForGraph(recording, cursor) {
  const [picture, caption] = [
    html("div", { class: "scroll", tabindex: 0 }),
    html("span", { role: "status" }),
  ];

  function draw() {
    const boxes = boxesAt(recording, cursor.time);
    const cyclic = inCycles(boxes, (it) => (it.colour === "none" ? [] : it.blockers));
    const { placed, rows } = layOut(boxes, cyclic);
    // The cycle's arrows are drawn last, on top.
    const arrows = placed
      .toSorted((a, b) => Number(cyclic.includes(a)) - Number(cyclic.includes(b)))
      .flatMap((it) =>
        it.blockers.map((blocker) => arrow(it, blocker, cyclic.includes(it) && cyclic.includes(blocker))),
      );
    const [width, height] = [
      Math.max(0, ...placed.map((it) => it.column)) * ACROSS + WIDTH + 4,
      MARGIN + rows * DOWN,
    ];
    const size = {
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": "Wait-for graph",
    };
    const tips = [arrowhead("tip-plain", "plain"), arrowhead("tip-alarm", "alarm")];
    const drawing = svg(
      "svg",
      size,
      ...tips,
      ...arrows,
      ...placed.map((it) => drawBox(it, cyclic.includes(it))),
    );
    // It shrinks a little to fit, and beyond that scrolls.
    drawing.style.width = `clamp(${width / 20}rem, 100%, ${width / 15}rem)`;
    fill(picture, drawing);
    const waiting = boxes.filter((it) => it.blockers.length && it.colour !== "none").length;
    caption.textContent = cyclic.length
      ? `A cycle of ${cyclic.length}: none of them can go on until one is rolled back.`
      : `${counted(waiting, "backend")} waiting for others at the cursor. An arrow points at what is in the way.`;
  }

  const toCycle = button("Next cycle", () => {
    const found = nextCycle(recording, cursor.time);
    if (found === undefined) caption.textContent = "There is no cycle in this window.";
    else cursor.go(found);
  });
  const toDot =
    recording.deadlocks > 0 && button("Deadlocks as DOT", () => download("deadlocks.dot", recording.dot));
  return {
    element: html(
      "div",
      {},
      cursor.element,
      html("div", { class: "toolbar" }, toCycle, toDot, caption),
      picture,
    ),
    draw,
    stops: () => moments([...recording.edges, ...recording.locks.flatMap((lock) => lock.waits)]),
  };
}
