// Editors for the set-up, the script, the flags and the parameters, with an error shown at its line.

/** @import { Setup } from "./types.js" */
import { fill, html } from "./dom.js";
import * as state from "./state.js";

/** Typing has to pause for this long before a run begins. */
const PAUSE_MS = 700;

/** @param {string} name @param {boolean} isReadOnly @param {(text: string) => void} save */
function editor(name, isReadOnly, save) {
  const area = html("textarea", {
    "aria-label": name,
    wrap: "off",
    spellcheck: "false",
    readonly: isReadOnly,
  });
  const [gutter, problem] = [
    html("div", { class: "gutter", "aria-hidden": "true" }),
    html("pre", { class: "problem" }),
  ];
  let [timer, badLine] = [0, 0];

  function number() {
    const lines = area.value.split("\n");
    area.rows = lines.length;
    fill(
      gutter,
      ...lines.map((_, place) => html("div", { class: place + 1 === badLine && "bad" }, String(place + 1))),
    );
  }

  function flush() {
    if (!timer) return;
    clearTimeout(timer);
    timer = 0;
    save(area.value);
  }

  area.addEventListener("blur", flush);
  area.addEventListener("input", () => {
    number();
    clearTimeout(timer);
    timer = window.setTimeout(flush, PAUSE_MS);
  });
  return {
    element: html("div", {}, html("h3", {}, name), html("div", { class: "editor" }, gutter, area), problem),
    /** @param {string} text @param {string} error */
    update(text, error) {
      if (document.activeElement !== area && area.value !== text) area.value = text;
      badLine = error.startsWith(`${name}:`) ? Number.parseInt(error.slice(name.length + 1), 10) || 0 : 0;
      problem.textContent = badLine ? `Line ${error.slice(name.length + 1)}` : "";
      area.setAttribute("aria-invalid", String(badLine > 0));
      number();
    },
  };
}

/** @param {Setup} first @param {boolean} isReadOnly */
export function createEditors(first, isReadOnly) {
  let current = first;
  const files = Object.entries(first.files).map(([name, original]) => {
    const save = (/** @type {string} */ text) =>
      state.change({ [`file.${name}`]: text === original ? null : text });
    return { name, ...editor(name, isReadOnly, save) };
  });
  const flags = editor("Flags of pgsim bench", isReadOnly, (bench) =>
    state.change({ bench: bench === first.bench ? null : bench }),
  );
  // A value of several lines, such as an event's SQL, is left as it is.
  const shown = () => Object.entries(current.set).filter(([, value]) => !value.includes("\n"));
  const parameters = editor("Parameters, as pgsim params names them", isReadOnly, (text) => {
    const pairs = text.split("\n").map((line) => /^\s*([^=\s]+)\s*=?\s*(.*?)\s*$/.exec(line)?.slice(1));
    // A name without a value is passed on, so that the simulator can refuse it.
    const given = pairs.flatMap((pair) => (pair ? [[pair[0], pair[1] || " "]] : []));
    const all = [...shown().map(([name]) => [name, ""]), ...given];
    state.change(
      Object.fromEntries(
        all.map(([name, value]) => [`set.${name}`, value === (first.set[name] ?? "") ? null : value]),
      ),
    );
  });
  const elements = [...files, flags, parameters].map((it) => it.element);
  return {
    element: html("div", { class: "editors" }, ...elements),
    /** @param {Setup} setup @param {string} error */
    update(setup, error) {
      current = setup;
      for (const file of files) file.update(setup.files[file.name], error);
      flags.update(setup.bench, error);
      parameters.update(
        shown()
          .map(([name, value]) => `${name} = ${value}`)
          .join("\n"),
        error,
      );
    },
  };
}
