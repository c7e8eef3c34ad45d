// Starts the lab and a headless Chromium, and notes all that a page should never do.

/** @import { Page } from "playwright-core" */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { chromium } from "playwright-core";

export const PGSIM = resolve(process.env.PGSIM ?? "../../target/debug/pgsim");
const QUIET = [
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

function findChromium() {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const places = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((it) => join(it, name)),
  );
  const found = process.env.CHROMIUM ?? places.find(existsSync);
  assert(found, "put Chromium on PATH, or its path in CHROMIUM");
  return found;
}

export async function startLab() {
  const server = spawn(PGSIM, ["lab", "--port", "0"], { stdio: ["ignore", "pipe", "inherit"] });
  const url = String(await once(server.stdout, "data")).match(/http:\S+/)?.[0] ?? "";
  const browser = await chromium.launch({ executablePath: findChromium(), args: QUIET });

  /**
   * Runs `steps` on a new page, and fails on any console error or request to another origin.
   * @param {string} address @param {(page: Page) => Promise<void>} steps
   */
  async function visit(address, steps) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    const home = new URL(".", address).href;
    /** @type {string[]} */
    const faults = [];
    page.setDefaultTimeout(90_000);
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.stack ?? error.message));
    page.on(
      "request",
      (it) => !it.url().startsWith(home) && !/^(data|blob):/.test(it.url()) && faults.push(it.url()),
    );
    try {
      await page.goto(address);
      await steps(page);
    } finally {
      await page.close();
      assert.deepEqual(faults, []);
    }
  }

  async function stop() {
    await browser.close();
    server.kill();
  }

  return { url, browser, visit, stop };
}

/** Waits for the whole run's answer, and gives its throughput. @param {Page} page */
export async function settled(page) {
  await page.locator('#status[data-status="done"]').waitFor();
  return Number(await page.locator(".figure").first().getAttribute("data-value"));
}

/** @param {Page} page @param {string} name */
export function press(page, name) {
  return page.getByRole("button", { name, exact: true }).click();
}

/** @param {Page} page @param {string} name */
export function show(page, name) {
  return page.getByRole("tab", { name }).click();
}
