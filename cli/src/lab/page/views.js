// The tabs below the charts, and which view is in them.

/** @import { Answer, Lesson } from "./types.js" */
/** @import { Recording } from "./window.js" */
import { backends } from "./backends.js";
import { Cursor } from "./cursor.js";
import { button, fill, html } from "./dom.js";
import { waitForGraph } from "./graph.js";
import { heapPage } from "./heap.js";
import { oneLock } from "./lock.js";
import * as state from "./state.js";
import { unpack } from "./window.js";

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => void} draw Once it is on the page, and whenever the cursor moves.
 * @property {() => number[]} [stops] Where the cursor's steps go.
 * @property {() => void} [stop] Before it leaves the page.
 */

const TABS = Object.entries({
  backends: "Backends",
  lock: "One lock",
  page: "One heap page",
  graph: "Who waits for whom",
  report: "Report",
  files: "Set-up and script",
});
/** The first stretch on show is so many transactions long. */
const TRANSACTIONS_ACROSS = 4;

/** @param {Answer} answer @returns {View} */
function report({ report, notes }) {
  const text = report + notes.map((note) => `\nnote: ${note}`).join("");
  return { element: html("pre", { class: "scroll", tabindex: 0 }, text), draw() {} };
}

/** @param {Lesson | null} lesson @param {HTMLElement} editors */
export function createViews(lesson, editors) {
  const panel = html("div", { role: "tabpanel", id: "view" });
  const tabs = TABS.map(([view, text], place) => {
    /** @param {KeyboardEvent} event */
    const keydown = ({ key }) => {
      const move = { ArrowLeft: -1, ArrowRight: 1 }[key];
      const next = move && tabs.at((place + move) % tabs.length);
      if (next) next.focus();
      if (next) next.click();
    };
    return button(text, () => state.change({ view }), { role: "tab", "aria-controls": "view", keydown });
  });
  /** @type {{answer: Answer, recording: Recording, cursor: Cursor} | undefined} */
  let run;
  /** @type {View | undefined} */
  let view;
  let shown = "";
  new ResizeObserver(() => requestAnimationFrame(() => view?.stops && view.draw())).observe(panel);

  /** @param {string} name @returns {View} */
  function make(name) {
    if (name === "files") return { element: editors, draw() {} };
    if (!run) return { element: html("p", { class: "caption" }, "No run to show yet."), draw() {} };
    const { answer, recording, cursor } = run;
    if (name === "lock") return oneLock(recording, cursor, lesson?.lock);
    if (name === "page") return heapPage(recording);
    if (name === "graph") return waitForGraph(recording, cursor);
    return name === "report" ? report(answer) : backends(recording, cursor);
  }

  function stop() {
    view?.stop?.();
    run?.cursor.pause();
  }

  /** @param {Answer | undefined} answer */
  function update(answer) {
    const name = TABS.find(([it]) => it === state.get("view"))?.[0] ?? lesson?.view ?? "backends";
    const isNewRun = answer !== run?.answer;
    if (!isNewRun && name === shown) return;
    stop();
    if (isNewRun && answer) {
      const cursor = new Cursor(
        answer.window.length,
        answer.summary.latency * 1e6 * TRANSACTIONS_ACROSS || Infinity,
      );
      cursor.onMove = () => view?.draw();
      cursor.stops = () => view?.stops?.() ?? [];
      run = { answer, recording: unpack(answer.window), cursor };
    }
    // The editors keep their place, and so the reader's caret.
    if (name === "files" && name === shown) return;
    shown = name;
    view = make(name);
    tabs.forEach((tab, place) => {
      tab.setAttribute("aria-selected", String(TABS[place][0] === name));
      tab.tabIndex = TABS[place][0] === name ? 0 : -1;
    });
    fill(panel, view.element);
    view.draw();
  }

  const list = html("div", { role: "tablist", "aria-label": "Views" }, ...tabs);
  return {
    element: html("section", { class: "card" }, list, panel),
    update,
    stop,
    redraw: () => view?.draw(),
  };
}
