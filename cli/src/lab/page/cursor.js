// The moment that the views show, the stretch of time around it, and the buttons that move them.

import { button, html } from "./dom.js";
import { duration, roundStep } from "./format.js";
import * as state from "./state.js";

const NARROWEST = 200;
/** Play crosses the visible stretch in this long. */
const CROSSING_MS = 8000;
const SLIDER_STOPS = 1000;

export class Cursor {
  /** Called after every move. */
  onMove = () => {};
  /** The moments that a step goes to. @type {() => number[]} */
  stops = () => [];
  #frame = 0;

  /** @param {number} length Of the window. @param {number} width A good stretch to show. */
  constructor(length, width) {
    this.length = Math.max(length, 1);
    this.width = this.#fit(Number(state.get("zoom")) || width);
    this.time = this.#inside(Number(state.get("at") ?? this.length / 2) || 0);
    this.from = 0;
    this.#centre();
    this.playButton = button("Play", () => this.toggle());
    this.slider = html("input", { type: "range", max: SLIDER_STOPS, "aria-label": "Time" });
    this.slider.addEventListener("input", () =>
      this.go((this.slider.valueAsNumber * this.length) / SLIDER_STOPS),
    );
    this.label = html("span", { class: "clock" });
    this.element = html(
      "div",
      { class: "toolbar" },
      this.playButton,
      button("Back", () => this.step(-1)),
      button("Step", () => this.step(1)),
      button("Zoom in", () => this.zoom(0.4)),
      button("Zoom out", () => this.zoom(2.5)),
      this.slider,
      this.label,
    );
    this.#show();
  }

  /** @param {number} width */
  #fit(width) {
    return Math.round(Math.min(Math.max(width, NARROWEST), this.length));
  }

  /** @param {number} time */
  #inside(time) {
    return Math.min(Math.max(Math.round(time), 0), this.length - 1);
  }

  /** @param {number} [share] How far across the stretch the cursor is to be. */
  #centre(share = 0.5) {
    this.from = Math.min(Math.max(this.time - this.width * share, 0), this.length - this.width);
  }

  #show() {
    this.slider.valueAsNumber = (this.time / this.length) * SLIDER_STOPS;
    // Enough to tell two places on the visible stretch apart.
    const digits = 4 + Math.ceil(Math.log10(this.length / this.width));
    this.label.textContent = `${duration(this.time, this.length, digits)} of ${duration(this.length)}`;
    this.slider.setAttribute("aria-valuetext", this.label.textContent);
  }

  /** @param {number} time */
  go(time) {
    this.time = this.#inside(time);
    if (this.time < this.from || this.time > this.from + this.width) this.#centre(this.#frame ? 0 : 0.5);
    state.remember({ at: String(this.time) });
    this.#show();
    this.onMove();
  }

  /** @param {number} factor */
  zoom(factor) {
    this.width = this.#fit(this.width * factor);
    state.remember({ zoom: String(this.width) });
    this.#centre();
    this.#show();
    this.onMove();
  }

  /** @param {1 | -1} direction */
  step(direction) {
    this.pause();
    const stops = this.stops();
    const next = direction > 0 ? stops.find((it) => it > this.time) : stops.findLast((it) => it < this.time);
    this.go(next ?? this.time);
  }

  pause() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    this.playButton.textContent = "Play";
  }

  toggle() {
    if (this.#frame) return this.pause();
    const [began, start] = [performance.now(), this.time < this.length - 1 ? this.time : 0];
    let [last, time] = [began, start];
    const advance = () => {
      const now = performance.now();
      // The reader may have moved the cursor meanwhile.
      if (last > began && Math.abs(time - this.time) > 1) time = this.time;
      time += ((now - last) / CROSSING_MS) * this.width;
      last = now;
      this.#frame = requestAnimationFrame(advance);
      this.go(time);
      if (time >= this.length - 1) this.pause();
    };
    this.playButton.textContent = "Pause";
    this.#frame = requestAnimationFrame(advance);
  }

  /**
   * Lets the pointer and the keys move the cursor over a canvas whose times begin at `left()`.
   * @param {HTMLCanvasElement} canvas @param {() => number} left
   */
  attach(canvas, left) {
    /** @param {PointerEvent} event */
    const drag = (event) => {
      const share = (event.offsetX - left()) / (canvas.clientWidth - left());
      if (event.buttons === 1) this.go(this.from + Math.min(Math.max(share, 0), 1) * this.width);
    };
    /** @type {Record<string, () => void>} */
    const keys = {
      ArrowLeft: () => this.step(-1),
      ArrowRight: () => this.step(1),
      "+": () => this.zoom(0.4),
      "-": () => this.zoom(2.5),
      " ": () => this.toggle(),
    };
    canvas.tabIndex = 0;
    canvas.addEventListener("pointerdown", drag);
    canvas.addEventListener("pointermove", drag);
    canvas.addEventListener("keydown", (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    });
  }

  /** From a time to a place between `left` and `right`. @param {number} left @param {number} right */
  scale(left, right) {
    return (/** @type {number} */ time) =>
      left + Math.min(Math.max((time - this.from) / this.width, 0), 1) * (right - left);
  }

  /**
   * Draws the times along the top, and the cursor down to `bottom`.
   * @param {{pen: CanvasRenderingContext2D, width: number, ink: string, em: number}} surface
   * @param {number} left @param {number} bottom
   */
  drawAxis({ pen, width, ink, em }, left, bottom) {
    const [x, step] = [this.scale(left, width), roundStep(this.width, width / (9 * em))];
    pen.fillStyle = ink;
    for (let time = Math.ceil(this.from / step) * step; x(time) < width - 4 * em; time += step) {
      pen.fillRect(x(time), 0.2 * em, 1, 1.2 * em);
      pen.fillText(duration(time, this.length, 7), x(time) + 4, 0.7 * em);
    }
    pen.fillRect(x(this.time) - 1, 1.4 * em, 2, bottom);
  }
}
