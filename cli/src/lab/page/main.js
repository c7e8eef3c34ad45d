// Puts the page together, and keeps it in step with the state and the results.

/** @import { Answer, Catalogue, Preset } from "./types.js" */
import { button, fill, html, menu } from "./dom.js";
import { createEditors } from "./editor.js";
import { showExport } from "./export.js";
import { createPanel } from "./lesson.js";
import { createResults } from "./results.js";
import { Feed } from "./source.js";
import * as state from "./state.js";
import { createViews } from "./views.js";

/** @type {Catalogue} */
const catalogue = JSON.parse(document.getElementById("catalogue")?.textContent ?? "");
const feed = (/** @type {"point" | "curve"} */ task) => new Feed(catalogue, task, () => page.update());
const [point, curve, pinnedPoint, pinnedCurve] = [feed("point"), feed("curve"), feed("point"), feed("curve")];

/** @param {Preset} preset */
function picker(preset) {
  const select = html("select", {
    class: "picker",
    "aria-label": "Open",
    change: () => state.open(select.value),
  });
  const lessons = catalogue.presets.filter((it) => it.lesson);
  const others = catalogue.presets.filter((it) => !it.lesson);
  const option = (/** @type {Preset} */ it, /** @type {number} */ place) =>
    html(
      "option",
      { value: it.name, selected: it === preset },
      it.lesson ? `${place + 1}. ${it.title}` : it.title,
    );
  const group = (/** @type {string} */ label, /** @type {Preset[]} */ list) =>
    list.length > 0 && html("optgroup", { label }, ...list.map(option));
  return fill(select, group("Lessons", lessons), group("Experiments", others));
}

/** @param {Preset} preset @param {HTMLElement} exporter */
function header(preset, exporter) {
  const themes = menu(
    "Theme",
    [
      ["", "System theme"],
      ["light", "Light"],
      ["dark", "Dark"],
    ],
    state.get("theme") ?? "",
    (theme) => state.change({ theme: theme || null }),
  );
  const large = html("input", {
    type: "checkbox",
    checked: state.get("large") !== null,
    change: () => state.change({ large: large.checked ? "1" : null }),
  });
  const plan = catalogue.isRecorded && html("a", { href: "plan.html" }, "Teacher's plan");
  return html(
    "header",
    {},
    html("b", {}, "pgsim lab"),
    picker(preset),
    plan,
    html("label", {}, large, " Projector"),
    themes,
    exporter,
  );
}

/** Returns whether the look has changed. */
function applyLook() {
  const { dataset } = document.documentElement;
  const before = JSON.stringify(dataset);
  Object.assign(dataset, { theme: state.get("theme") ?? "", large: state.get("large") ?? "" });
  return JSON.stringify(dataset) !== before;
}

function createPage() {
  const named = (/** @type {string | null} */ name) => catalogue.presets.find((it) => it.name === name);
  const preset = named(state.get("open")) ?? named(catalogue.chosen) ?? catalogue.presets[0];
  const { lesson } = preset;
  const [panel, editors] = [
    createPanel(catalogue, preset),
    createEditors(preset.setup, catalogue.isRecorded),
  ];
  const [results, views] = [createResults(lesson?.stacks_cpu ?? false), createViews(lesson, editors.element)];
  const current = () => state.setupOf(preset, state.changes());
  /** The latest answer, which stays on show until the next. @type {Answer | undefined} */
  let answer;
  const exporter = button(
    "Export",
    () => answer && showExport(preset.name, current(), answer, results.plots),
  );

  state.remember({ open: preset.name });
  document.title = `${preset.title} · pgsim lab`;
  const wasPicking = document.activeElement?.matches(".picker");
  fill(
    document.body,
    header(preset, exporter),
    panel.element,
    html("main", {}, results.element, views.element),
  );
  if (wasPicking) document.querySelector("select")?.focus();

  function update() {
    const [setup, pin] = [current(), state.get("pin")];
    const baseline = pin === null ? null : state.setupOf(preset, pin);
    // The curve would give a lesson's answer away.
    const isSecret = lesson !== null && state.get("guess") === null && state.get("why") === null;
    point.follow(preset, setup);
    pinnedPoint.follow(preset, baseline);
    const fresh = point.results.answer;
    // A new curve waits for the first answer, so as not to hold it up.
    curve.follow(preset, !isSecret && (fresh || curve.isOn(setup)) ? setup : null);
    pinnedCurve.follow(
      preset,
      !isSecret && !curve.isOn(baseline) && (fresh || pinnedCurve.isOn(baseline)) ? baseline : null,
    );

    answer = fresh ?? answer;
    const error = point.results.error ?? (curve.results.error && `The curve stopped: ${curve.results.error}`);
    const status = point.results.error ? "failed" : !fresh ? "running" : fresh.isDraft ? "draft" : "done";
    const hint = isSecret ? "Make your prediction, and the rest of the curve fills in." : undefined;
    const pinned = baseline && {
      setup: baseline,
      answer: pinnedPoint.results.answer,
      points: pinnedCurve.results.points,
    };
    results.update({ setup, answer, points: curve.results.points }, pinned, {
      status,
      isStale: !fresh,
      error,
      hint,
    });
    panel.update(setup, answer);
    editors.update(setup, point.results.error ?? "");
    exporter.disabled = !fresh;
    const isNewLook = applyLook();
    views.update(answer);
    if (isNewLook) views.redraw();
  }

  return { update, stop: views.stop, redraw: views.redraw };
}

let page = createPage();
page.update();
state.onChange((isNewPage) => {
  if (isNewPage) {
    page.stop();
    page = createPage();
  }
  page.update();
});
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => page.redraw());
