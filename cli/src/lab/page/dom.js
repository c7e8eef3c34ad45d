// Makes elements. Text only ever becomes a text node, so no table's name or SQL is read as markup.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => void)>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes A function listens for the event of that name.
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  return fill(element, ...children);
}

/**
 * @template {Element} T
 * @param {T} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {string} text @param {() => void} click @param {Attributes} attributes */
export function button(text, click, attributes = {}) {
  return html("button", { type: "button", click, ...attributes }, text);
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} value
 * @param {(value: string) => void} choose
 */
export function menu(label, options, value, choose) {
  const items = options.map(([value, text]) => html("option", { value }, text));
  const select = html("select", { "aria-label": label }, ...items);
  select.value = value;
  select.addEventListener("change", () => choose(select.value));
  return select;
}

/** @param {string} colour */
export function swatch(colour) {
  const element = html("i", { class: "swatch" });
  element.style.background = colour;
  return element;
}

/** The tip of an arrow, for `marker-end="url(#id)"`. @param {string} id @param {string} kind */
export function arrowhead(id, kind) {
  const size = { markerWidth: 9, markerHeight: 9, markerUnits: "userSpaceOnUse" };
  const place = { viewBox: "0 0 10 10", refX: 9, refY: 5, orient: "auto" };
  return svg("marker", { id, ...size, ...place }, svg("path", { d: "M0 0 10 5 0 10z", class: kind }));
}

/**
 * Clears a canvas and gives it `height` CSS pixels, at the screen's resolution.
 * @param {HTMLCanvasElement} canvas @param {number} height
 */
export function paint(canvas, height) {
  const [width, scale] = [canvas.clientWidth, devicePixelRatio];
  [canvas.width, canvas.height] = [width * scale, height * scale];
  canvas.style.height = `${height}px`;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  const style = getComputedStyle(canvas);
  pen.scale(scale, scale);
  pen.font = `${style.fontSize} ${style.fontFamily}`;
  pen.textBaseline = "middle";
  return { pen, width, ink: style.color, em: Number.parseFloat(style.fontSize) };
}

/** @param {string} name @param {Blob | string} contents */
export function download(name, contents) {
  const href = URL.createObjectURL(new Blob([contents]));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}
