// Takes the lab's state elsewhere: as a command line, an experiment file, and pictures.

/** @import { Answer, Setup } from "./types.js" */
import { button, download, html } from "./dom.js";

const PNG_SCALE = 3;
const STYLES = [
  "fill",
  "stroke",
  "stroke-width",
  "stroke-dasharray",
  "opacity",
  "font-family",
  "font-size",
  "font-weight",
];

/** A chart that needs no style sheet. @param {SVGSVGElement} chart */
function standalone(chart) {
  const copy = /** @type {SVGSVGElement} */ (chart.cloneNode(true));
  const copies = copy.querySelectorAll("*");
  chart.querySelectorAll("*").forEach((original, place) => {
    const style = getComputedStyle(original);
    for (const name of STYLES) copies[place].setAttribute(name, style.getPropertyValue(name));
  });
  const { width, height } = chart.viewBox.baseVal;
  const paper = /** @type {Element} */ (chart.closest(".card"));
  const back = document.createElementNS(copy.namespaceURI, "rect");
  for (const element of [copy, back]) {
    element.setAttribute("width", String(width));
    element.setAttribute("height", String(height));
  }
  back.setAttribute("fill", getComputedStyle(paper).backgroundColor);
  copy.removeAttribute("style");
  copy.prepend(back);
  return new XMLSerializer().serializeToString(copy);
}

/** @param {string} name @param {string} text An SVG file. */
async function downloadPng(name, text) {
  const image = html("img", { src: `data:image/svg+xml,${encodeURIComponent(text)}` });
  await image.decode();
  const canvas = html("canvas", { width: image.width * PNG_SCALE, height: image.height * PNG_SCALE });
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  canvas.toBlob((png) => png && download(name, png));
}

/** @param {string} name Of the preset. @param {Setup} setup @param {Answer} answer @param {HTMLElement} plots */
export function showExport(name, setup, { command, experiment }, plots) {
  const row = (/** @type {(Node | string)[]} */ ...items) => html("div", { class: "toolbar" }, ...items);
  const files = Object.entries(setup.files).map(([file, text]) =>
    button(`Save ${file}`, () => download(file, text)),
  );
  const pictures = [...plots.querySelectorAll("svg")].map((chart, place) => {
    const [file, text] = [`${name}-${place + 1}`, standalone(chart)];
    const saves = [
      button("SVG", () => download(`${file}.svg`, text)),
      button("PNG", () => downloadPng(`${file}.png`, text)),
    ];
    return row(...saves, chart.getAttribute("aria-label") ?? "");
  });
  const dialog = html(
    "dialog",
    { class: "card", "aria-label": "Export", close: () => dialog.remove() },
    row(
      html("h1", {}, "Export"),
      button("Close", () => dialog.close()),
    ),
    html("h2", {}, "This run"),
    html("pre", { id: "command" }, command),
    row(
      button("Copy", () => navigator.clipboard?.writeText(command)),
      ...files,
    ),
    html("h2", {}, "The whole curve"),
    html("pre", { id: "experiment", class: "scroll", tabindex: 0 }, experiment),
    row(
      button(`Save ${name}.toml`, () => download(`${name}.toml`, experiment)),
      html("code", {}, `pgsim run ./${name}.toml`),
    ),
    html("h2", {}, "The plots"),
    ...pictures,
  );
  document.body.append(dialog);
  dialog.showModal();
}
