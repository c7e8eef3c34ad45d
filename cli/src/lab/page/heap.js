// One heap page, change by change: its line pointers, their chains, and its free space.

/** @import { Frame, PageHistory, Slot } from "./types.js" */
/** @import { View } from "./views.js" */
/** @import { Recording } from "./window.js" */
import { arrowhead, button, fill, html, menu, svg } from "./dom.js";
import { counted, number } from "./format.js";
import * as state from "./state.js";

const [PAGE_BYTES, HEADER_BYTES, POINTER_BYTES] = [8192, 24, 4];
const [WIDTH, HEIGHT, ACROSS, DOWN] = [62, 40, 76, 58];
const FRAME_MS = 700;
const KINDS = {
  indexed: "indexes point here",
  hot: "HOT version",
  warm: "WARM version",
  old: "old version",
  redirect: "redirect",
  dead: "dead, until vacuum",
  unused: "unused",
};

/** The line pointers after `step` changes. @param {PageHistory} history @param {number} step */
function slotsAt({ frames }, step) {
  /** @type {Slot[]} */
  const slots = [];
  for (const frame of frames.slice(0, step + 1)) {
    for (const [offset, slot] of frame.changed) slots[offset - 1] = slot;
    slots.length = frame.line_pointers;
  }
  return slots;
}

/** @param {Slot} slot */
function kindOf(slot) {
  if (slot.is !== "tuple") return slot.is;
  return slot.old ? "old" : slot.warm ? "warm" : slot.heap_only ? "hot" : "indexed";
}

/** The next pointer of its chain, or 0. @param {Slot} slot @param {Slot[]} slots @param {number} block */
function successor(slot, slots, block) {
  if (slot.is === "redirect") return slot.to;
  const offset = slot.is === "tuple" && slot.next?.[0] === block ? slot.next[1] : 0;
  const next = slots[offset - 1];
  return next?.is === "tuple" && next.heap_only ? offset : 0;
}

/** @param {Frame} frame @param {Frame} before @param {number} block */
function tell({ cause, changed, free }, before, block) {
  if (!cause) return "The page as the clients find it.";
  const versions = changed.flatMap(([offset, slot]) => (slot.is === "tuple" ? [{ offset, ...slot }] : []));
  const [old, made] = [versions.findLast((it) => it.old), versions.findLast((it) => !it.old)];
  const key = (made ?? old)?.key ?? null;
  const row = key === null ? "a row" : `row ${key}`;
  if (/PRUNE|CLEAN|VACUUM/.test(cause[0])) {
    const who = /VACUUM/.test(cause[0]) ? "Vacuum" : "Pruning";
    return `${who} clears away versions that nobody can see, and frees ${number(free - before.free)} bytes.`;
  }
  if (/HOT_UPDATE/.test(cause[0]) && old && made) {
    return made.warm && !old.warm
      ? `A WARM update of ${row}: #${made.offset} joins the chain, and only the changed column's index gets an entry.`
      : `A HOT update of ${row}: #${old.offset} points to #${made.offset}, and no index is touched.`;
  }
  if (/UPDATE/.test(cause[0])) {
    if (!old) return `An update brings ${row} here from a page that had no room.`;
    const why =
      old.next?.[0] === block
        ? `changes an indexed column, so #${old.next[1]} begins a new chain`
        : `finds no room, and moves it to page ${old.next?.[0]}`;
    return `An update of ${row} ${why}. Every index gets an entry.`;
  }
  return /INSERT/.test(cause[0])
    ? `An insert of ${row}.`
    : /DELETE/.test(cause[0])
      ? `A delete of ${row}.`
      : "A change of flags.";
}

/** The page's 8 kB, to scale. @param {Slot[]} slots */
function bytesBar(slots) {
  const sum = (/** @type {boolean} */ old) =>
    slots.reduce((sum, it) => sum + (it.is === "tuple" && it.old === old ? it.bytes : 0), 0);
  const front = HEADER_BYTES + POINTER_BYTES * slots.length;
  /** @type {[string, string, number][]} */
  const parts = [
    ["redirect", "header and pointers", front],
    ["unused", "free", PAGE_BYTES - front - sum(true) - sum(false)],
    ["old", "old versions", sum(true)],
    ["indexed", "current versions", sum(false)],
  ];
  const bar = parts.map(([kind, , bytes]) => {
    const part = html("span", { class: kind });
    part.style.flexGrow = String(bytes);
    return part;
  });
  const words = parts.map(([, name, bytes]) => `${name} ${number(bytes)}`).join(" · ");
  return [html("div", { class: "bytes" }, ...bar), html("p", { class: "caption" }, `Bytes: ${words}`)];
}

/** @param {Slot[]} slots @param {Set<number>} changed @param {PageHistory} history */
function grid(slots, changed, { block, frames }) {
  const most = Math.max(...frames.map((frame) => frame.line_pointers));
  const columns = Math.max(14, Math.ceil(Math.sqrt(most * 2.2)));
  const corner = (/** @type {number} */ offset) => [
    4 + ((offset - 1) % columns) * ACROSS,
    16 + Math.floor((offset - 1) / columns) * DOWN,
  ];
  const cells = slots.map((slot, place) => {
    const [[x, y], kind] = [corner(place + 1), kindOf(slot)];
    const text =
      slot.is === "tuple" ? `row ${slot.key ?? ""}` : slot.is === "redirect" ? `to #${slot.to}` : slot.is;
    return svg(
      "g",
      { class: changed.has(place + 1) ? "cell changed" : "cell" },
      svg("rect", { x, y, width: WIDTH, height: HEIGHT, rx: 4, class: kind }),
      svg("text", { x: x + 5, y: y + 14, class: "small" }, `#${place + 1}`),
      svg(
        "text",
        { x: x + 5, y: y + 32, textLength: text.length > 8 && WIDTH - 10, lengthAdjust: "spacingAndGlyphs" },
        text,
      ),
    );
  });
  const links = slots.flatMap((slot, place) => {
    const next = successor(slot, slots, block);
    if (!next) return [];
    const [[x1, y1], [x2, y2]] = [corner(place + 1), corner(next)];
    const [start, end] = [y2 > y1 ? y1 + HEIGHT : y1, y2 < y1 ? y2 + HEIGHT : y2];
    const d = `M${x1 + 0.7 * WIDTH} ${start} Q${(x1 + x2 + WIDTH) / 2} ${(start + end) / 2 - (y1 === y2 ? 26 : 0)} ${x2 + 0.4 * WIDTH} ${end}`;
    const isNew = changed.has(place + 1);
    return [
      svg("path", { d, class: isNew ? "arrow plain" : "arrow plain faint", "marker-end": "url(#tip-chain)" }),
    ];
  });
  const viewBox = `0 0 ${columns * ACROSS} ${8 + Math.ceil(most / columns) * DOWN}`;
  return svg(
    "svg",
    { viewBox, role: "img", "aria-label": "Line pointers" },
    arrowhead("tip-chain", "plain"),
    ...cells,
    ...links,
  );
}

/** @param {Recording} recording @returns {View} */
export function heapPage({ pages }) {
  const named = (/** @type {unknown} */ name) => pages.find((it) => it.table === name);
  let history = named(state.get("table")) ?? pages.toSorted((a, b) => b.frames.length - a.frames.length)[0];
  if (!history) return { element: html("p", {}, "This run has no table."), draw() {} };
  let [step, timer] = [0, 0];
  const [story, picture, clock] = [
    html("p", { class: "story", role: "status" }),
    html("div"),
    html("span", { class: "clock" }),
  ];
  const slider = html("input", {
    type: "range",
    "aria-label": "Change",
    input: () => go(slider.valueAsNumber),
  });
  const play = button("Play", () => {
    if (timer) return stop();
    if (step === history.frames.length - 1) go(0);
    play.textContent = "Pause";
    timer = window.setInterval(() => (step + 1 < history.frames.length ? go(step + 1) : stop()), FRAME_MS);
  });

  function stop() {
    clearInterval(timer);
    timer = 0;
    play.textContent = "Play";
  }

  /** @param {number} to */
  function go(to) {
    state.remember({ step: String(to) });
    draw();
  }

  function draw() {
    const { frames, block } = history;
    step = Math.min(Math.max(Math.trunc(Number(state.get("step"))) || 0, 0), frames.length - 1);
    const [frame, slots] = [frames[step], slotsAt(history, step)];
    [slider.max, slider.value] = [String(frames.length - 1), String(step)];
    clock.textContent = `${step} of ${counted(frames.length - 1, "change")}`;
    const record = frame.cause && html("code", {}, frame.cause[0]);
    fill(
      story,
      frames.length > 1 ? tell(frame, frames[step - 1], block) : "Nothing changed this page during the run.",
      " ",
      record,
    );
    const changed = new Set(frame.cause ? frame.changed.map(([offset]) => offset) : []);
    fill(picture, ...bytesBar(slots), grid(slots, changed, history));
  }

  const tables = menu(
    "Table",
    pages.map((it) => [it.table, `Page ${it.block} of ${it.table}`]),
    history.table,
    (table) => {
      history = named(table) ?? history;
      state.remember({ table });
      go(0);
    },
  );
  const steps = [button("Back", () => go(step - 1)), button("Step", () => go(step + 1))];
  const key = Object.entries(KINDS).map(([kind, words]) =>
    html("li", {}, html("i", { class: `swatch ${kind}` }), words),
  );
  const bar = html("div", { class: "toolbar" }, play, ...steps, tables, slider, clock);
  return {
    element: html("div", {}, bar, story, html("ul", { class: "legend across" }, ...key), picture),
    draw,
    stop,
  };
}
