// The headline figures, the sentence on the bottleneck, and the charts.

/** @import { Line, Mark } from "./charts.js" */
/** @import { Answer, Point, Setup, Summary } from "./types.js" */
import { curveChart, stackChart, timeChart } from "./charts.js";
import { SERIES } from "./colours.js";
import { button, fill, html, menu } from "./dom.js";
import { counted, duration, number } from "./format.js";
import * as state from "./state.js";

/** @typedef {{setup: Setup, answer?: Answer, points: Point[]}} Side The current run, or the baseline. */
/** @typedef {{status: string, isStale: boolean, error?: string, hint?: string}} Standing */

/** Of all the charts together, in their own units. With fewer of those, text is larger. */
const [FULL_WIDTH, ON_PROJECTOR] = [1060, 0.85];
/** Two series' replicates stand this far apart, in stops. */
const SPREAD = 0.16;

/** @type {[string, (summary: Summary) => number, (value: number) => string][]} */
const FIGURES = [
  ["transactions/s", (it) => it.tps, number],
  ["mean latency", (it) => it.latency, (ms) => duration(ms * 1e6)],
  ["99th percentile", (it) => it.p99, (ms) => duration(ms * 1e6)],
];

/** @param {Setup} setup @param {Summary | undefined} now @param {Summary | undefined} pinned */
function figures({ charts }, now, pinned) {
  // A lesson's own quantity takes the place of the last.
  const own = charts.findIndex((it) => !it.over_time && !/^(tps|latency_ms\.mean)$/.test(it.metric));
  /** @type {typeof FIGURES} */
  const all = own < 0 ? FIGURES : FIGURES.with(-1, [charts[own].label, (it) => it.values[own] ?? 0, number]);
  return all.map(([name, pick, show]) => {
    const ratio = now && pinned && pick(pinned) > 0 ? pick(now) / pick(pinned) : null;
    const change =
      ratio === null
        ? ""
        : ratio >= 2
          ? `×${number(ratio)}`
          : `${ratio < 1 ? "−" : "+"}${Math.abs(100 * ratio - 100).toFixed(1)}%`;
    return html(
      "div",
      { class: "figure", "data-name": name, "data-value": now && pick(now) },
      html("b", {}, now ? show(pick(now)) : "–"),
      html("span", {}, name),
      pinned && change && html("span", { class: "change" }, `${change} from ${show(pick(pinned))}`),
    );
  });
}

/** Where a side's knobs stand. @param {Side} side */
function places({ setup, answer }) {
  const set = { ...answer?.given, ...setup.set };
  return [state.placeOf(setup.x, set), state.placeOf(setup.series, set)];
}

/** @param {Setup} setup @param {number} series */
function shift({ replicates, series: knob }, series) {
  return replicates > 1 && knob ? (2 * series - knob.values.length + 1) * SPREAD : 0;
}

/** @param {Side} side @param {number} chart @param {boolean} isBaseline @returns {Line[]} */
function lines({ setup, points }, chart, isBaseline) {
  return (setup.series?.labels ?? [""]).map((label, series) => ({
    label: isBaseline ? "" : label,
    colour: SERIES[series % SERIES.length],
    isBaseline,
    dots: points.flatMap(({ x, series: own, summary }) => {
      const value = summary.values[chart];
      return own === series && value !== null ? [[x + shift(setup, series), value]] : [];
    }),
  }));
}

/** @param {Side} side @param {number} chart @param {Mark["kind"]} kind @returns {Mark[]} */
function marks(side, chart, kind) {
  const [[x, series], y] = [places(side), side.answer?.summary.values[chart] ?? null];
  return x >= 0 && y !== null ? [{ x: x + shift(side.setup, series), y, kind }] : [];
}

/** @param {Side | null} side @param {number} chart @param {boolean} isBaseline @returns {Line[]} */
function course(side, chart, isBaseline) {
  /** @type {Line["dots"]} */
  const dots = (side?.answer?.courses[chart] ?? []).flatMap(([time, value]) =>
    value === null ? [] : [[time, value]],
  );
  const label = isBaseline ? "Pinned" : "";
  return side ? [{ label, colour: isBaseline ? "#8a8f98" : SERIES[0], dots, isBaseline }] : [];
}

/** @param {Side} now @param {Side | null} pinned @param {boolean} stacksCpu */
function charts(now, pinned, stacksCpu) {
  const { setup, answer, points } = now;
  const [current, series] = places(now);
  const width = (FULL_WIDTH * (state.get("large") ? ON_PROJECTOR : 1) - 110) / (setup.charts.length + 1);
  const choose = (/** @type {string} */ value) =>
    state.change({ [`set.${setup.x.name}`]: value, at: null, zoom: null, step: null });
  const about = { width, knob: setup.x, current, choose };
  const other = pinned?.setup.x.name === setup.x.name ? pinned : null;
  const drawn = setup.charts.map(({ label, over_time }, chart) => {
    if (over_time)
      return timeChart(label, width, [...course(pinned, chart, true), ...course(now, chart, false)]);
    const all = [...(other ? lines(other, chart, true) : []), ...lines(now, chart, false)];
    const signs = [...(other ? marks(other, chart, "pinned") : []), ...marks(now, chart, "current")];
    return curveChart({ ...about, title: label }, all, signs, setup.replicates > 1);
  });
  const own = points.filter((it) => it.series === Math.max(series, 0) && it.replicate === 0);
  const summaries = [...own, ...(answer && current >= 0 ? [{ x: current, summary: answer.summary }] : [])];
  const bars = new Map(summaries.map(({ x, summary }) => [x, stacksCpu ? summary.cpu : summary.waits]));
  const which = setup.series?.labels[Math.max(series, 0)];
  const title = `Where the ${stacksCpu ? "CPU's" : "clients'"} time goes${which ? `: ${which}` : ""}`;
  const all = [...drawn, stackChart({ ...about, title, width: width + 110 }, bars)];
  for (const chart of all) chart.style.flexGrow = String(chart.viewBox.baseVal.width);
  return all;
}

/** @param {boolean} prefersCpu */
export function createResults(prefersCpu) {
  const stack = () => state.get("stack") ?? (prefersCpu ? "cpu" : "waits");
  const [numbers, plots] = [html("div", { class: "figures" }), html("div", { class: "charts" })];
  const [status, verdict] = [
    html("span", { class: "status", id: "status" }),
    html("p", { class: "verdict", role: "status" }),
  ];
  const [problem, hint] = [html("pre", { class: "problem", role: "alert" }), html("p", { class: "caption" })];
  const pin = button("Pin as baseline", () => state.change({ pin: state.changes() }));
  const unpin = button("Unpin", () => {
    state.change({ pin: null });
    pin.focus();
  });
  const stacks = menu(
    "Stacked chart",
    [
      ["waits", "Wait events"],
      ["cpu", "CPU time"],
    ],
    stack(),
    (stack) => state.change({ stack }),
  );
  const actions = html(
    "div",
    { class: "actions" },
    html("div", { class: "toolbar" }, pin, unpin, stacks),
    status,
  );
  const element = html(
    "section",
    { class: "card results" },
    html("div", { class: "headline" }, numbers, actions),
    problem,
    verdict,
    plots,
    hint,
  );

  /** @param {Side} now @param {Side | null} pinned @param {Standing} standing */
  function update(now, pinned, standing) {
    const { answer } = now;
    const failed = answer?.summary.failed ? `, and ${number(answer.summary.failed)} that failed` : "";
    const basis =
      answer &&
      `${counted(answer.summary.transactions, "transaction")} in ${duration(answer.seconds * 1e9)}${failed}`;
    status.textContent =
      {
        done: basis,
        draft: `Sharpening a first answer from ${basis}`,
        running: "Simulating…",
        failed: "No result",
      }[standing.status] ?? "";
    status.dataset.status = standing.status;
    element.classList.toggle("stale", standing.isStale);
    unpin.hidden = !pinned;
    fill(numbers, ...figures(now.setup, answer?.summary, pinned?.answer?.summary));
    // An unchanged text must not be read out again.
    for (const [place, text] of /** @type {const} */ ([
      [verdict, answer?.verdict],
      [problem, standing.error],
      [hint, standing.hint],
    ])) {
      if (place.textContent !== (text ?? "")) place.textContent = text ?? "";
    }
    fill(plots, ...charts(standing.isStale ? { ...now, answer: undefined } : now, pinned, stack() === "cpu"));
  }

  return { element, plots, update };
}
