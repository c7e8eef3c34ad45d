// The shapes that the program sends, as `setup.rs`, `lesson.rs`, `answer.rs` and `window.rs` make them.

/**
 * @typedef {{name: string, label: string, values: string[], labels: string[], with?: Record<string, string[]>}} Knob
 * @typedef {{metric: string, label: string, over_time: boolean}} Chart
 *
 * @typedef {object} Setup
 * @property {string} bench
 * @property {Record<string, string>} set
 * @property {Record<string, string>} files
 * @property {Knob} x
 * @property {Knob | null} series
 * @property {number} replicates
 * @property {Chart[]} charts
 *
 * @typedef {object} Lesson
 * @property {string} predict
 * @property {string[]} choices
 * @property {number} answer
 * @property {string[]} steps
 * @property {string} view
 * @property {string | null} lock
 * @property {boolean} stacks_cpu
 * @property {{says: string}[]} claims
 *
 * @typedef {{name: string, title: string, description: string, setup: Setup, lesson: Lesson | null}} Preset
 * @typedef {{name: string, meaning: string, values: string[]}} Choice
 * @typedef {{isRecorded: boolean, chosen: string | null, presets: Preset[], choices: Choice[]}} Catalogue
 *
 * @typedef {object} Summary
 * @property {number} tps
 * @property {number} latency
 * @property {number} p99
 * @property {number} transactions
 * @property {number} failed
 * @property {(number | null)[]} values One for each chart.
 * @property {Record<string, number>} waits
 * @property {Record<string, number>} cpu
 *
 * @typedef {{x: number, series: number, replicate: number, summary: Summary}} Point
 *
 * @typedef {object} Answer
 * @property {boolean} isDraft
 * @property {Summary} summary
 * @property {number} seconds
 * @property {string} verdict
 * @property {([number, number | null][] | null)[]} courses One for each chart.
 * @property {string[]} notes
 * @property {string} report
 * @property {Record<string, string>} given
 * @property {boolean} hasInit
 * @property {string} command
 * @property {string} experiment
 * @property {PackedWindow} window
 *
 * @typedef {{answer?: Answer, point?: Point, error?: string}} Message
 *
 * @typedef {{is: "tuple", bytes: number, key: number | null, old: boolean, heap_only: boolean, warm: boolean, next: [number, number] | null}} Version
 * @typedef {{is: "unused"} | {is: "dead"} | {is: "redirect", to: number} | Version} Slot
 * @typedef {{cause: [string, number] | null, line_pointers: number, free: number, changed: [number, Slot][]}} Frame
 * @typedef {{table: string, block: number, frames: Frame[]}} PageHistory
 *
 * @typedef {object} PackedWindow
 * @property {number} start
 * @property {number} length
 * @property {number} sockets
 * @property {{process: number, name: string, isBackend: boolean, spans: number[], statements: number[]}[]} lanes
 * @property {[string, number | null, [number, boolean] | null, number | null][]} states
 * @property {string[]} texts
 * @property {number[]} edges
 * @property {string[]} wants
 * @property {number} deadlocks
 * @property {string} dot
 * @property {PageHistory[]} pages
 * @property {{name: string, isWhole: boolean, waited: number, stalled: number, holds: number[], transfers: number[]}[]} locks
 */

export {};
