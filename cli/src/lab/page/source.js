// Where results come from: the server, or files that were computed ahead.

/** @import { Answer, Catalogue, Message, Point, Preset, Setup } from "./types.js" */
import { html } from "./dom.js";
import { placeOf } from "./state.js";

/** @typedef {"point" | "curve"} Task */
/** @typedef {(task: Task, preset: Preset, setup: Setup, hear: (message: Message) => void, stop: AbortSignal) => Promise<void>} Source */

const MOST_KEPT = 60;

/** @param {string} name @param {unknown} body */
async function call(name, body) {
  const request = {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`api/${name}`, request).catch(() => {
    throw new Error("the lab's server does not answer\n  help: start `pgsim lab` again");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @type {Source} */
async function live(task, _preset, setup, hear, stop) {
  const job = await call("start", { task, setup });
  const cancel = () => call("cancel", job).catch(() => {});
  if (stop.aborted) return cancel();
  stop.addEventListener("abort", cancel);
  for (let isDone = false; !isDone && !stop.aborted; ) {
    /** @type {{messages: Message[], done: boolean}} */
    const { messages, done } = await call("poll", job);
    messages.forEach(hear);
    isDone = done;
  }
  stop.removeEventListener("abort", cancel);
}

/** @type {Map<string, any>} */
const arrived = new Map();
Object.assign(globalThis, { pgsimRecorded: arrived.set.bind(arrived) });

/** @type {Source} */
async function recorded(task, preset, setup, hear) {
  const places = [placeOf(setup.x, setup.set), placeOf(setup.series, setup.set)];
  const key = task === "curve" ? preset.name : [preset.name, ...places].join("-");
  if (places.includes(-1)) throw new Error("that position was not computed ahead\n  help: move the knob");
  await new Promise((load, fail) => {
    const error = () => fail(new Error(`data/${key}.js is missing\n  help: copy the whole folder`));
    document.head.append(html("script", { src: `data/${encodeURIComponent(key)}.js`, load, error }));
  });
  if (task === "point") hear({ answer: arrived.get(key) });
  else for (const point of arrived.get(key)) hear({ point });
}

/** @typedef {{answer?: Answer, points: Point[], error?: string, isDone: boolean}} Results */

/** Those that came to a good end, oldest first. @type {Map<string, Results>} */
const kept = new Map();

/** Follows one task at a time: asking for another cancels the one before. */
export class Feed {
  /** @type {Results} */
  results = { points: [], isDone: true };
  #key = "";
  #stop = new AbortController();

  /** @param {Catalogue} catalogue @param {Task} task @param {() => void} notify */
  constructor(catalogue, task, notify) {
    this.source = catalogue.isRecorded ? recorded : live;
    this.task = task;
    this.notify = notify;
  }

  /** @param {Setup | null} setup */
  #keyOf(setup) {
    if (!setup) return "";
    // A curve is the same wherever its knobs stand.
    const swept = (this.task === "curve" ? [setup.x, setup.series] : []).flatMap((knob) => [
      knob?.name,
      ...Object.keys(knob?.with ?? {}),
    ]);
    const set = Object.entries(setup.set).filter(([name]) => !swept.includes(name));
    return JSON.stringify([this.task, { ...setup, set: set.sort() }]);
  }

  /** @param {Setup | null} setup */
  isOn(setup) {
    return this.#keyOf(setup) === this.#key;
  }

  /** @param {Preset} preset @param {Setup | null} setup */
  follow(preset, setup) {
    if (this.isOn(setup)) return;
    this.#stop.abort();
    this.#stop = new AbortController();
    this.#key = this.#keyOf(setup);
    this.results = kept.get(this.#key) ?? { points: [], isDone: !setup };
    if (setup && !this.results.isDone) void this.#run(preset, setup);
  }

  /** @param {Preset} preset @param {Setup} setup */
  async #run(preset, setup) {
    const [key, results, stop] = [this.#key, this.results, this.#stop.signal];
    /** @param {Message} message */
    const hear = ({ answer, point, error }) => {
      results.answer = answer ?? results.answer;
      results.error = error ?? results.error;
      if (point) results.points.push(point);
      if (!stop.aborted) this.notify();
    };
    await this.source(this.task, preset, setup, hear, stop).catch((error) => hear({ error: error.message }));
    if (stop.aborted) return;
    results.isDone = true;
    if (!results.error) kept.set(key, results);
    for (const oldest of [...kept.keys()].slice(0, -MOST_KEPT)) kept.delete(oldest);
    this.notify();
  }
}
