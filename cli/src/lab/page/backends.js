// Backends over time: a lane for each, coloured by what it is doing.

/** @import { Cursor } from "./cursor.js" */
/** @import { View } from "./views.js" */
/** @import { Lane, Recording } from "./window.js" */
import { colourOf, explained } from "./colours.js";
import { fill, html, paint, swatch } from "./dom.js";
import { abridged, duration } from "./format.js";
import { firstAfter, moments, oneAt } from "./window.js";

/** In ems: all the lanes together, the tallest lane, the names on the left, and the times on top. */
const [HEIGHT, TALLEST, NAMES, TOP] = [27, 2.4, 7.5, 1.6];
/** Rarer wait events are in the legend only while the cursor is on one. */
const MOST_LISTED = 6;

/** @param {Lane} lane @param {number} time */
function describe(lane, time) {
  const [span, statement] = [oneAt(lane.spans, time), oneAt(lane.statements, time)];
  if (!span) return [lane.name];
  const where = span.socket === null ? "" : ` on socket ${span.socket}`;
  const doing = `: ${explained(span.event)}${where}, for ${duration(span.to - span.from)}. `;
  return [html("b", {}, lane.name), doing, statement && html("code", {}, abridged(statement.text, 110))];
}

/** The wait events by their time in the window, longest first. @param {Lane[]} lanes */
function ranked(lanes) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const { event, from, to } of lanes.flatMap((lane) => lane.spans)) {
    totals.set(event, (totals.get(event) ?? 0) + to - from);
  }
  return [...totals].sort((a, b) => b[1] - a[1]).map(([event]) => event);
}

/** @param {Recording} recording @param {Cursor} cursor @returns {View} */
export function backends({ lanes }, cursor) {
  const label = "Backends over time. Up and down choose a lane, left and right step, plus and minus zoom.";
  const canvas = html("canvas", { role: "application", "aria-label": label });
  const [legend, caption] = [html("ul", { class: "legend" }), html("p", { class: "caption" })];
  const tall = html("input", { type: "checkbox", change: () => draw() });
  const events = ranked(lanes);
  let [chosen, left, top, pitch] = [0, 0, 0, 1];

  /** @param {number} lane */
  const choose = (lane) => {
    chosen = Math.min(Math.max(lane, 0), lanes.length - 1);
    draw();
  };
  canvas.addEventListener("pointerdown", (event) => choose(Math.floor((event.offsetY - top) / pitch)));
  canvas.addEventListener("keydown", (event) => {
    if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
    event.preventDefault();
    choose(chosen + (event.key === "ArrowUp" ? -1 : 1));
  });
  cursor.attach(canvas, () => left);

  function draw() {
    const em = Number.parseFloat(getComputedStyle(canvas).fontSize);
    pitch = Math.min(TALLEST * em, Math.max((HEIGHT * em) / lanes.length, tall.checked ? 1.1 * em : 1));
    [left, top] = [NAMES * em, TOP * em];
    const surface = paint(canvas, top + pitch * lanes.length + em);
    const { pen, width, ink } = surface;
    const [x, named] = [cursor.scale(left, width), Math.ceil((1.1 * em) / pitch)];
    const colours = new Map(events.map((event) => [event, colourOf(event)]));
    lanes.forEach(({ name, spans }, row) => {
      const y = top + row * pitch;
      for (const span of spans.slice(
        firstAfter(spans, cursor.from),
        firstAfter(spans, cursor.from + cursor.width) + 1,
      )) {
        pen.fillStyle = colours.get(span.event) ?? ink;
        pen.fillRect(x(span.from), y, x(span.to) - x(span.from), pitch > 5 ? pitch - 2 : pitch);
      }
      pen.fillStyle = ink;
      if (row % named === 0)
        pen.fillText(name.replace(/^the /, ""), 0.5 * em, y + Math.max(pitch, em) / 2, left - em);
    });
    pen.fillRect(0, top + chosen * pitch, 3, Math.max(pitch - 2, 3));
    cursor.drawAxis(surface, left, pitch * lanes.length + em);

    const now = lanes.map((lane) => oneAt(lane.spans, cursor.time)?.event);
    const count = (/** @type {string} */ event) =>
      html("b", {}, String(now.filter((it) => it === event).length));
    const listed = events.filter((it, place) => place < MOST_LISTED || now.includes(it));
    fill(legend, ...listed.map((it) => html("li", {}, swatch(colourOf(it)), count(it), explained(it))));
    fill(caption, ...(lanes[chosen] ? describe(lanes[chosen], cursor.time) : []));
  }

  const option = lanes.length > HEIGHT && html("label", {}, tall, " Tall lanes");
  const side = html("div", {}, html("h3", {}, "At the cursor"), legend, option);
  return {
    element: html(
      "div",
      {},
      cursor.element,
      html("div", { class: "lanes" }, html("div", { class: "scroll" }, canvas), side),
      caption,
    ),
    draw,
    stops: () => moments(lanes[chosen]?.spans ?? []),
  };
}
