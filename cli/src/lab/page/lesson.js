// The words beside the charts: the question, the prediction, the knob and the explanation.

/** @import { Control } from "./controls.js" */
/** @import { Catalogue, Lesson, Preset } from "./types.js" */
import { otherControls, slider, toggle } from "./controls.js";
import { button, fill, html } from "./dom.js";
import * as state from "./state.js";

/** @param {Lesson} lesson */
function prediction({ predict, choices }) {
  const options = choices.map((choice, place) => {
    const guess = String(place + 1);
    const input = html("input", {
      type: "radio",
      name: "guess",
      checked: state.get("guess") === guess,
      change: () => state.change({ guess }),
    });
    return html("label", {}, input, html("span", {}, choice));
  });
  return html("fieldset", { class: "predict" }, html("legend", {}, predict), ...options);
}

/** @param {Lesson} lesson @param {Preset | undefined} next @returns {Control} */
function explanation({ choices, answer, claims }, next) {
  const outcome = html("p", { class: "outcome" });
  const toggle = () => state.change({ why: element.open ? "1" : null });
  const element = html(
    "details",
    { open: state.get("why") !== null, toggle },
    html("summary", {}, "3. Why"),
    outcome,
    ...claims.map((claim) => html("p", {}, claim.says)),
    next && button(`Next: ${next.title}`, () => state.open(next.name)),
  );
  const update = () => {
    const guess = Number(state.get("guess"));
    const lead = !guess
      ? "The answer: "
      : guess === answer
        ? "As you predicted: "
        : "Not as you predicted. The answer: ";
    fill(outcome, lead, html("b", {}, choices[answer - 1]));
  };
  return { element, update };
}

/** @param {Catalogue} catalogue @param {Preset} preset @returns {Control} */
export function createPanel(catalogue, preset) {
  const { title, description, setup, lesson } = preset;
  const knobs = [slider(setup.x), ...(setup.series ? [toggle(setup.series)] : [])];
  const own = html("div", { class: "knobs" }, ...knobs.map((it) => it.element));
  const others = catalogue.isRecorded ? null : otherControls(catalogue, setup);
  const lessons = catalogue.presets.filter((it) => it.lesson);
  const why = lesson && explanation(lesson, lessons[lessons.indexOf(preset) + 1]);
  const parts = lesson
    ? [
        html("h2", {}, "1. Predict"),
        prediction(lesson),
        html("h2", {}, "2. Try it"),
        own,
        html("ul", { class: "steps" }, ...lesson.steps.map((step) => html("li", {}, step))),
        why?.element,
        others && html("details", {}, html("summary", {}, "More controls"), others.element),
      ]
    : [own, others?.element];
  return {
    element: html("aside", { class: "card" }, html("h1", {}, title), html("p", {}, description), ...parts),
    update(setup, answer) {
      for (const part of [...knobs, others, why]) part?.update(setup, answer);
    },
  };
}
