// The charts, as SVG. A knob's stops are spaced evenly, as they are on its slider.

/** @import { Knob } from "./types.js" */
import { colourOf, explained } from "./colours.js";
import { svg } from "./dom.js";
import { abridged, number, roundStep, short } from "./format.js";

/**
 * @typedef {object} Line
 * @property {string} label
 * @property {string} colour
 * @property {[x: number, y: number][]} dots Several at one x are replicates.
 * @property {boolean} [isBaseline]
 */
/** @typedef {{x: number, y: number, kind: "current" | "pinned"}} Mark */

const [HEIGHT, LEFT, TOP, BOTTOM] = [242, 46, 46, 196];
/** The baseline of the labels across, which clears the ring around a point at 0. */
const LABELS = BOTTOM + 22;
const MOST_LAYERS = 7;
/** About the width of a label's digit. */
const LETTER = 8.5;

/** @param {string} title @param {string} axis @param {number} width @param {number} right @param {Element[]} contents */
function frame(title, axis, width, right, contents) {
  return svg(
    "svg",
    { viewBox: `0 0 ${width} ${HEIGHT}`, class: "chart", role: "img", "aria-label": title },
    svg("text", { x: 2, y: 15, class: "strong" }, title),
    svg("text", { x: (LEFT + right) / 2, y: HEIGHT - 4, "text-anchor": "middle", class: "soft" }, axis),
    ...contents,
  );
}

/** @param {number} low @param {number} high @param {number} right @param {string} [unit] */
function yAxis(low, high, right, unit = "") {
  const step = roundStep(high - low, 5);
  const [first, last] = [
    Math.floor(low / step),
    Math.max(Math.ceil(high / step), Math.floor(low / step) + 1),
  ];
  const y = (/** @type {number} */ value) =>
    BOTTOM - ((value / step - first) / (last - first)) * (BOTTOM - TOP);
  const ticks = Array.from({ length: last - first + 1 }, (_, count) => (first + count) * step).flatMap(
    (value) => [
      svg("line", { x1: LEFT, x2: right, y1: y(value), y2: y(value), class: "grid" }),
      svg(
        "text",
        { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end", class: "soft" },
        short(value, last * step) + unit,
      ),
    ],
  );
  return { y, ticks };
}

/** @param {Knob} knob @param {number} right @param {number} current @param {(value: string) => void} choose */
function knobAxis(knob, right, current, choose) {
  const band = (right - LEFT) / knob.values.length;
  const x = (/** @type {number} */ place) => LEFT + (place + 0.5) * band;
  // Where labels would touch, the current one stays and some others go.
  const longest = Math.min(Math.max(...knob.labels.map((label) => label.length)), 10);
  const capitals = Math.max(...knob.labels.map((label) => label.slice(0, 10).replace(/[^A-Z]/g, "").length));
  const every = Math.ceil(((longest + 0.4 * capitals) * LETTER) / band);
  const ticks = knob.labels.flatMap((label, place) => {
    const text =
      (place - current) % every === 0
        ? abridged(label, Math.max(longest, Math.floor((every * band) / LETTER)))
        : "";
    const area = { x: x(place) - band / 2, y: TOP - 6, width: band, height: LABELS - TOP + 10 };
    return [
      svg("rect", {
        ...area,
        class: place === current ? "stop here" : "stop",
        click: () => choose(knob.values[place]),
      }),
      svg(
        "text",
        {
          x: x(place),
          y: LABELS,
          "text-anchor": "middle",
          class: place === current ? "strong" : "soft",
        },
        text,
      ),
    ];
  });
  return { x, band, ticks };
}

/** @param {Line} line @param {(x: number) => number} x @param {(y: number) => number} y @param {boolean} hasDots */
function drawLine({ dots, colour, isBaseline }, x, y, hasDots) {
  const means = [...new Set(dots.map(([at]) => at))]
    .sort((a, b) => a - b)
    .map((at) => {
      const own = dots.filter((dot) => dot[0] === at);
      return `${x(at)},${y(own.reduce((sum, dot) => sum + dot[1], 0) / own.length)}`;
    });
  const stroke = {
    stroke: colour,
    "stroke-width": 2.2,
    "stroke-dasharray": isBaseline && "5 4",
    opacity: isBaseline && 0.7,
  };
  const circles = (hasDots && !isBaseline ? dots : []).map(([at, value]) =>
    svg(
      "circle",
      { cx: x(at), cy: y(value), r: 3.4, fill: colour, class: "dot" },
      svg("title", {}, number(value)),
    ),
  );
  return [svg("polyline", { points: means.join(" "), fill: "none", ...stroke }), ...circles];
}

/** @param {Line[]} lines @param {boolean} hasPin */
function lineLegend(lines, hasPin) {
  const entries = lines
    .filter((it) => it.label)
    .map((it) => [it.isBaseline ? "╌" : "●", it.label, it.colour]);
  if (hasPin) entries.push(["◇", "Pinned", "#8a8f98"]);
  const spans = entries.flatMap(([sign, label, fill], place) => [
    svg("tspan", { fill, dx: place && 12 }, `${sign} `),
    svg("tspan", {}, abridged(label, 22)),
  ]);
  return svg("text", { x: LEFT, y: 33 }, ...spans);
}

/**
 * @param {{title: string, width: number, knob: Knob, current: number, choose: (value: string) => void}} about
 * @param {Line[]} lines
 * @param {Mark[]} marks
 * @param {boolean} isScatter Replicates stand side by side, on an axis that need not start at 0.
 */
export function curveChart({ title, width, knob, current, choose }, lines, marks, isScatter) {
  const values = [...lines.flatMap((line) => line.dots.map((dot) => dot[1])), ...marks.map((mark) => mark.y)];
  const low = isScatter && values.length > 1 ? Math.min(...values) : 0;
  const [{ y, ticks }, across] = [
    yAxis(low, Math.max(0, ...values), width - 6),
    knobAxis(knob, width - 6, current, choose),
  ];
  const signs = marks.map(({ x, y: value, kind }) => {
    const [cx, cy] = [across.x(x), y(value)];
    return kind === "current"
      ? svg("circle", { cx, cy, r: 7.5, class: "mark" })
      : svg("path", { d: `M${cx} ${cy - 8} l8 8 -8 8 -8 -8z`, class: "mark pinned" });
  });
  const drawn = lines.flatMap((line) => drawLine(line, across.x, y, true));
  const legend = lineLegend(
    lines,
    marks.some((mark) => mark.kind === "pinned"),
  );
  return frame(title, knob.label, width, width - 6, [...across.ticks, ...ticks, ...drawn, ...signs, legend]);
}

/** @param {string} title @param {number} width @param {Line[]} lines */
export function timeChart(title, width, lines) {
  const dots = lines.flatMap((line) => line.dots);
  const [right, end] = [width - 16, Math.max(1e-9, ...dots.map((dot) => dot[0]))];
  const { y, ticks } = yAxis(0, Math.max(0, ...dots.map((dot) => dot[1])), right);
  const [x, step] = [(/** @type {number} */ time) => LEFT + (time / end) * (right - LEFT), roundStep(end, 6)];
  const times = Array.from({ length: Math.floor(end / step) + 1 }, (_, count) =>
    svg(
      "text",
      { x: x(count * step), y: LABELS, "text-anchor": "middle", class: "soft" },
      short(count * step),
    ),
  );
  const drawn = lines.flatMap((line) => drawLine(line, x, y, false));
  return frame(title, "Seconds", width, right, [...ticks, ...times, ...drawn, lineLegend(lines, false)]);
}

/**
 * Shares of the time, in a bar for each of the knob's stops.
 * @param {{title: string, width: number, knob: Knob, current: number, choose: (value: string) => void}} about
 * @param {Map<number, Record<string, number>>} bars
 */
export function stackChart({ title, width, knob, current, choose }, bars) {
  const shares = [...bars].map(([place, times]) => {
    const busy = Object.entries(times).filter(([name]) => name !== "Idle");
    const total = busy.reduce((sum, [, time]) => sum + time, 0) || 1;
    return { place, parts: new Map(busy.map(([name, time]) => [name, (100 * time) / total])) };
  });
  const largest = (/** @type {string} */ name) => Math.max(...shares.map((bar) => bar.parts.get(name) ?? 0));
  const all = [...new Set(shares.flatMap((bar) => [...bar.parts.keys()]))].filter(
    (name) => largest(name) >= 1,
  );
  const named = all
    .sort((a, b) => largest(b) - largest(a))
    .slice(0, MOST_LAYERS)
    .sort();
  const right = width - 176;
  const [{ y, ticks }, across] = [yAxis(0, 100, right, "%"), knobAxis(knob, right, current, choose)];
  const blocks = shares.flatMap(({ place, parts }) => {
    let below = 0;
    return [...named, "other"].map((name) => {
      const share = name === "other" ? Math.max(100 - below, 0) : (parts.get(name) ?? 0);
      below += share;
      const area = {
        x: across.x(place) - 0.36 * across.band,
        width: 0.72 * across.band,
        y: y(below),
        height: y(0) - y(share),
      };
      const click = () => choose(knob.values[place]);
      return svg(
        "rect",
        { ...area, fill: colourOf(name), click },
        svg("title", {}, `${explained(name)}: ${number(share)}%`),
      );
    });
  });
  const legend = [...named, "other"]
    .reverse()
    .flatMap((name, row) => [
      svg("rect", { x: right + 10, y: TOP + row * 19, width: 11, height: 11, fill: colourOf(name) }),
      svg(
        "text",
        { x: right + 26, y: TOP + row * 19 + 10, class: "small" },
        abridged(name, 25),
        svg("title", {}, explained(name)),
      ),
    ]);
  return frame(title, knob.label, width, right, [...across.ticks, ...ticks, ...blocks, ...legend]);
}
