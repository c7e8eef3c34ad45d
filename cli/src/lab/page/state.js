// All that the reader has chosen. It lives in the URL, after the "#".
//
// `open` names a preset. `bench`, `over`, `set.NAME` and `file.NAME` change its set-up, and `pin`
// holds those same keys for the baseline. The other keys only say what is on show.

/** @import { Knob, Preset, Setup } from "./types.js" */

/** @param {string} name @param {string} label @param {number[]} stops @returns {Knob} */
function knob(name, label, stops) {
  return { name, label, values: stops.map(String), labels: stops.map(String) };
}

export const SLIDERS = [
  knob("pgbench.clients", "Clients", [1, 2, 4, 8, 16, 32, 64, 128, 256]),
  knob("init.fillfactor", "Fillfactor", [30, 50, 70, 80, 90, 100]),
  knob("var.fillfactor", "Fillfactor", [30, 50, 70, 80, 90, 100]),
];

const WRITE_DELAY_MS = 200;
const listeners = new Set();
let current = new URLSearchParams(location.hash.slice(1));
let timer = 0;

addEventListener("hashchange", () => {
  clearTimeout(timer);
  current = new URLSearchParams(location.hash.slice(1));
  for (const listener of listeners) listener(true);
});

/** @param {(isNewPage: boolean) => void} listener */
export function onChange(listener) {
  listeners.add(listener);
}

/** @param {string} key */
export function get(key) {
  return current.get(key);
}

/** Keeps values that need nothing drawn again. `null` removes one. @param {Record<string, string | null>} values */
export function remember(values) {
  for (const [key, value] of Object.entries(values)) {
    if (value === null) current.delete(key);
    else current.set(key, value);
  }
  // Browsers limit how often the address may be rewritten.
  clearTimeout(timer);
  timer = window.setTimeout(() => history.replaceState(null, "", `#${current}`), WRITE_DELAY_MS);
}

/** @param {Record<string, string | null>} values */
export function change(values) {
  remember(values);
  for (const listener of listeners) listener(false);
}

/** Begins a preset afresh, as a new entry in the history. @param {string} name */
export function open(name) {
  clearTimeout(timer);
  history.replaceState(null, "", `#${current}`);
  const kept = [...current].filter(([key]) => key === "theme" || key === "large");
  location.hash = String(new URLSearchParams([["open", name], ...kept]));
}

/** The keys that change the set-up, in the form that `pin` holds them. */
export function changes() {
  const own = [...current].filter(([key]) => /^(bench$|over$|set\.|file\.)/.test(key));
  return String(new URLSearchParams(own));
}

/** @param {Preset} preset @param {string} changed As `changes` gives. @returns {Setup} */
export function setupOf(preset, changed) {
  const setup = structuredClone(preset.setup);
  for (const [key, value] of new URLSearchParams(changed)) {
    const name = key.slice(key.indexOf(".") + 1);
    if (key === "bench") setup.bench = value;
    else if (key === "over") setup.x = SLIDERS.find((it) => it.name === value) ?? setup.x;
    else if (key.startsWith("file.")) setup.files[name] = value;
    else if (value === "") delete setup.set[name];
    else setup.set[name] = value;
  }
  for (const knob of [preset.setup.x, preset.setup.series]) {
    const place = placeOf(knob, setup.set);
    for (const [name, values] of Object.entries(knob?.with ?? {}))
      setup.set[name] = values[place] ?? setup.set[name];
  }
  if (setup.series?.name === setup.x.name) setup.series = null;
  // The server's default would refuse the upper half of the slider.
  const isCrowded = Number(setup.set["pgbench.clients"]) > 100 || Number(setup.x.values.at(-1)) > 100;
  const hasLimit = /--conf|max_connections/.test(setup.bench) || "conf.max_connections" in setup.set;
  if (isCrowded && !hasLimit) setup.set["conf.max_connections"] = "600";
  return setup;
}

/** Where a knob stands, or -1 if between its stops. @param {Knob | null} knob @param {Record<string, string>} set */
export function placeOf(knob, set) {
  /** @param {string | undefined} value */
  const plain = (value) => ({ true: "on", false: "off" })[value ?? ""] ?? value;
  return knob ? knob.values.map(plain).indexOf(plain(set[knob.name])) : 0;
}
