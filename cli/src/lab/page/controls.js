// The sliders, switches and menus.

/** @import { Answer, Catalogue, Choice, Knob, Setup } from "./types.js" */
import { fill, html, menu } from "./dom.js";
import * as state from "./state.js";

/** @typedef {{element: HTMLElement, update: (setup: Setup, answer: Answer | undefined) => void}} Control */

/** @type {Record<string, string>} */
const LABELS = {
  postgres: "Release",
  hardware: "Machine",
  "hardware.wal_disk": "WAL disk",
  "hardware.data_disk": "Data disk",
};

/**
 * Sets a parameter, or with "" leaves it to the release or the machine.
 * @param {string} name @param {string} value @param {Setup} [setup] Its refinements of `name` go too.
 */
function assign(name, value, setup) {
  const refinements = Object.keys(setup?.set ?? {}).filter((it) => it.startsWith(`${name}.`));
  const dropped = Object.fromEntries(refinements.map((it) => [`set.${it}`, ""]));
  // The cursor belongs to the run that is being left.
  state.change({ ...dropped, [`set.${name}`]: value, at: null, zoom: null, step: null });
}

/** @param {Knob} knob @param {string} [fallback] Its value when nothing gives one. @returns {Control} */
export function slider(knob, fallback) {
  const shown = html("b");
  const input = html("input", { type: "range", max: knob.values.length - 1, "aria-label": knob.label });
  input.addEventListener("input", () => assign(knob.name, knob.values[input.valueAsNumber]));
  return {
    element: html("label", { class: "slider" }, html("span", {}, knob.label), shown, input),
    update(setup, answer) {
      const value = setup.set[knob.name] ?? answer?.given[knob.name] ?? fallback ?? "";
      const place = state.placeOf(knob, { [knob.name]: value });
      const nearest = knob.values.findLastIndex((it) => Number(it) <= Number(value));
      input.valueAsNumber = place >= 0 ? place : Math.max(nearest, 0);
      shown.textContent = knob.labels[place] ?? value;
      input.setAttribute("aria-valuetext", shown.textContent);
    },
  };
}

/** A row of radio buttons. @param {Knob} knob @param {string} [title] @returns {Control} */
export function toggle(knob, title) {
  const group = `${knob.name} ${knob.label}`;
  const inputs = knob.values.map((value) =>
    html("input", { type: "radio", name: group, change: () => assign(knob.name, value) }),
  );
  const options = inputs.map((input, place) =>
    html("label", {}, input, html("span", {}, knob.labels[place])),
  );
  return {
    element: html(
      "fieldset",
      { class: "toggle", title },
      html("legend", {}, knob.label),
      html("div", {}, ...options),
    ),
    update(setup) {
      const place = state.placeOf(knob, { [knob.name]: "", ...setup.set });
      inputs.forEach((input, own) => {
        input.checked = own === place;
      });
    },
  };
}

/** @param {Choice} choice @returns {Control} */
function chooser({ name, meaning, values }) {
  const isPatch = name.startsWith("feature.");
  const label = LABELS[name] ?? name.replace("feature.", "");
  if (isPatch && values.length === 2) {
    return toggle({ name, label, values: ["", "off", "on"], labels: ["default", "off", "on"] }, meaning);
  }
  /** @type {Setup | undefined} */
  let current;
  const unset = isPatch ? "the release's" : name.includes(".") ? "the machine's" : "as given";
  const select = menu(
    label,
    [["", unset], ...values.map((it) => /** @type {[string, string]} */ ([it, it]))],
    "",
    (value) => assign(name, value, name.includes(".") ? current : undefined),
  );
  return {
    element: html("label", { class: "choice", title: meaning }, html("span", {}, label), select),
    update(setup, answer) {
      current = setup;
      const value = setup.set[name] ?? (name.includes(".") ? "" : answer?.given[name]) ?? "";
      select.value = values.includes(value) ? value : "";
    },
  };
}

/** Every control that the preset's own knobs leave out. @param {Catalogue} catalogue @param {Setup} first @returns {Control} */
export function otherControls({ choices }, first) {
  const isFree = (/** @type {{name: string}} */ it) =>
    it.name !== first.x.name && it.name !== first.series?.name;
  const knobs = state.SLIDERS.filter(isFree);
  const sliders = knobs.map((knob) => slider(knob, knob.name === "pgbench.clients" ? "1" : "100"));
  const [patches, machine] = [true, false].map((isPatch) =>
    choices.filter((it) => isFree(it) && it.name.startsWith("feature.") === isPatch).map(chooser),
  );
  const elements = (/** @type {Control[]} */ list) => list.map((it) => it.element);
  const over = menu("Curve over", [], "", (name) =>
    state.change({ over: name === first.x.name ? null : name }),
  );
  const curve = html("label", { class: "choice" }, html("span", {}, "Curve over"), over);
  return {
    element: html(
      "div",
      { class: "controls" },
      ...elements([...sliders, ...machine]),
      curve,
      html("h3", {}, "Patches"),
      ...elements(patches),
    ),
    update(setup, answer) {
      for (const control of [...sliders, ...machine, ...patches]) control.update(setup, answer);
      // A fillfactor is for pgbench's tables, or for a set-up that reads it.
      /** @type {Record<string, boolean>} */
      const applies = {
        "init.fillfactor": answer?.hasInit ?? setup.bench.includes("--init"),
        "var.fillfactor": Object.values(setup.files).some((text) => text.includes(":fillfactor")),
      };
      knobs.forEach((knob, place) => {
        sliders[place].element.hidden = applies[knob.name] === false;
      });
      const axes = [first.x, ...knobs.filter((knob) => applies[knob.name] !== false)];
      if (over.length !== axes.length)
        fill(over, ...axes.map((it) => html("option", { value: it.name }, it.label)));
      over.value = setup.x.name;
    },
  };
}
