// Numbers as people read them.

/** With at least three significant digits. @param {number} value */
export function number(value) {
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en-US", digits);
}

/** For an axis. @param {number} value @param {number} [most] The axis's largest. */
export function short(value, most = value) {
  const notation = most >= 10_000 ? "compact" : "standard";
  return value.toLocaleString("en-US", { notation, maximumSignificantDigits: 4 });
}

/** @param {number} nanos @param {number} [scale] What picks the unit. @param {number} [digits] */
export function duration(nanos, scale = nanos, digits = 3) {
  const units = /** @type {const} */ ([
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
  ]);
  const [size, unit] = units.find(([size]) => scale >= size) ?? [1, "ns"];
  return `${(nanos / size).toLocaleString("en-US", { maximumSignificantDigits: digits })} ${unit}`;
}

/** @param {number} count @param {string} noun */
export function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {string} text @param {number} most */
export function abridged(text, most) {
  const line = text.replace(/\s+/g, " ");
  return line.length > most ? `${line.slice(0, most - 1)}…` : line;
}

/** A round step that cuts `range` into at most `parts`. @param {number} range @param {number} parts */
export function roundStep(range, parts) {
  const least = range / parts || 1;
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
