// A wait event has one colour in every chart, view and release. All are mid-tones, for either theme.

/** @type {[RegExp, string][]} */
const OWNED = [
  [/^CPU$/, "#2e9e6b"],
  [/^CPU:runnable/, "#e8c547"],
  [/^Client:/, "#9aa5b166"],
  [/^Idle/, "#9aa5b122"],
  [/^other$/, "#8a8f98"],
  [/^Lock:transactionid/, "#dd5a2c"],
  [/^Lock:tuple/, "#f2a477"],
  [/^LWLock:WALWrite/, "#7fbfee"],
  [/^IO:WalSync/i, "#2467c4"],
  [/^LWLock:(CLogControl|XactSLRU)/, "#b8327f"],
  [/^IPC:(Clog|Xact)Group/, "#f09ccb"],
  [/^LWLock:ProcArray/, "#7552cc"],
  [/^IPC:ProcArray/i, "#bba6f0"],
  [/^Timeout:SpinDelay/, "#96673a"],
  [/^LWLock:buffer_?content/i, "#1aa6b0"],
  [/^cache_line_transfer/, "#dd5a2c"],
  [/^memory_stall/, "#b8327f"],
];
const SPARE = ["#5f8f9e", "#a9b647", "#c79a5b", "#6f7fd8", "#63c7a6", "#94718f", "#3f7d52", "#87b3d6"];

/** @type {Map<string, string>} */
const lent = new Map();

/** Any other name takes the next spare colour, and keeps it. @param {string} name */
export function colourOf(name) {
  const colour =
    OWNED.find(([pattern]) => pattern.test(name))?.[1] ?? lent.get(name) ?? SPARE[lent.size % SPARE.length];
  if (SPARE.includes(colour)) lent.set(name, colour);
  return colour;
}

/** @type {[RegExp, string][]} */
const MEANINGS = [
  [/^CPU$/, "running"],
  [/^CPU:runnable/, "waiting for a CPU"],
  [/^Client:/, "waiting for its client"],
  [/^Lock:transactionid/, "waiting for a row's writer"],
  [/^Lock:tuple/, "queuing for a row"],
  [/^LWLock:WALWrite/, "waiting for another's flush"],
  [/^IO:WalSync/i, "flushing WAL"],
  [/^LWLock:(CLogControl|XactSLRU)/, "waiting for the commit log"],
  [/^IPC:.*GroupUpdate/, "following a leader"],
  [/^Timeout:SpinDelay/, "backing off a spinlock"],
  [/^LWLock:buffer_?content/i, "waiting for a page"],
];

/** A wait event's name, with plain words for the common ones. @param {string} name */
export function explained(name) {
  const meaning = MEANINGS.find(([pattern]) => pattern.test(name))?.[1];
  return meaning ? `${meaning} (${name})` : name;
}

export const SERIES = ["#2f7fd6", "#dd5a2c", "#2e9e6b"];
