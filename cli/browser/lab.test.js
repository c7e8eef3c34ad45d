// The lab as a student uses it: live, and exported.

/** @import { Page } from "playwright-core" */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { PGSIM, press, settled, show, startLab } from "./lab.js";

const { url, visit, stop } = await startLab();
const scratch = mkdtempSync(join(tmpdir(), "pgsim-lab-"));
after(async () => {
  await stop();
  rmSync(scratch, { recursive: true });
});

/** @param {Page} page @param {string} button */
async function save(page, button) {
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: button }).first().click(),
  ]);
  const path = join(scratch, download.suggestedFilename());
  await download.saveAs(path);
  return readFileSync(path);
}

/** The view's text. @param {Page} page */
function view(page) {
  return page.getByRole("tabpanel").innerText();
}

/** Opens each lesson, and in it each view. @param {Page} page */
async function tour(page) {
  const lessons = await page.locator('optgroup[label="Lessons"] option').allTextContents();
  assert.equal(lessons.length, 10);
  for (const label of lessons) {
    await page.getByLabel("Open").selectOption({ label });
    await page.getByRole("heading", { name: label.replace(/^\d+\. /, "") }).waitFor();
    assert((await settled(page)) > 0, label);
    for (const tab of await page.getByRole("tab").all()) {
      await tab.click();
      assert.notEqual((await view(page)).trim(), "", label);
    }
  }
}

test("a slider gives the number that pgsim bench prints", () =>
  visit(`${url}#open=group-commit`, async (page) => {
    const before = await settled(page);
    await page.getByRole("slider", { name: "Clients" }).press("ArrowRight");
    await page.getByRole("slider", { name: "Clients" }).press("ArrowRight");
    const shown = await settled(page);
    assert(shown > before);
    await press(page, "Export");
    await save(page, "Save setup.sql");
    await save(page, "Save insert.sql");
    const command = await page.locator("#command").innerText();
    assert.match(command, /pgbench.clients=4\b/);
    const env = { PATH: dirname(PGSIM) + delimiter + process.env.PATH };
    const printed = Number(
      execFileSync("sh", ["-c", command], { cwd: scratch, env })
        .toString()
        .match(/^tps = ([\d.]+)/m)?.[1],
    );
    assert.equal(shown.toFixed(6), printed.toFixed(6));
    assert.equal(
      await page.locator(".figure b").first().innerText(),
      Math.round(printed).toLocaleString("en-US"),
    );
    assert.match(String(await save(page, "SVG")), /^<svg.*Throughput/);
    assert.equal((await save(page, "PNG")).toString("latin1", 1, 4), "PNG");
  }));

test("every lesson and view opens", () => visit(url, tour));

test("a URL restores the knobs, the baseline, the view and the cursor", async () => {
  /** @param {Page} page */
  const seen = async (page) => {
    await settled(page);
    await page.locator(".change").first().waitFor();
    await page.waitForFunction(() => document.querySelectorAll(".chart:first-child .dot").length === 10);
    return [await page.locator("aside").innerText(), await page.locator("main").innerText()];
  };
  let [address, expected] = ["", [""]];
  await visit(`${url}#open=deadlock`, async (page) => {
    await page.getByLabel("Far fewer").check();
    await press(page, "Pin as baseline");
    await page.getByLabel("Theme").selectOption("dark");
    await page.getByRole("slider", { name: "Accounts" }).press("End");
    await settled(page);
    await press(page, "Next cycle");
    assert.match(await view(page), /A cycle of/);
    assert.match(String(await save(page, "Deadlocks as DOT")), /^digraph/);
    await page.waitForURL(/[#&]at=/);
    [address, expected] = [page.url(), await seen(page)];
  });
  await visit(address, async (page) => {
    assert.deepEqual(await seen(page), expected);
    assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
  });
});

test("a group forms behind its leader, and the keys move through time", () =>
  visit(`${url}#open=commit-log&set.pgbench.clients=256&set.feature.clog_group_update=on`, async (page) => {
    await settled(page);
    await press(page, "Largest group");
    assert.match(await view(page), /holds the lock for/);
    assert.equal(await page.locator(".socket.owner").count(), 1);
    await page.getByRole("tab", { selected: true }).press("ArrowLeft");
    const [canvas, clock] = [page.getByRole("application"), page.locator(".clock")];
    const start = await clock.innerText();
    await canvas.press("ArrowDown");
    await canvas.press("ArrowLeft");
    assert.match(await view(page), /client 1: /);
    const stepped = await clock.innerText();
    assert.notEqual(stepped, start);
    await canvas.press("Space");
    await clock.filter({ hasNotText: stepped }).waitFor();
  }));

test("a heap page shows a row leaving, and with room a HOT chain", () =>
  visit(`${url}#open=hot-updates`, async (page) => {
    for (const story of [/finds no room/, /A HOT update/]) {
      await settled(page);
      await press(page, "Step");
      assert.match(await view(page), story);
      await page.getByRole("slider", { name: "Fillfactor" }).press("ArrowRight");
    }
  }));

test("an error shows at its line, and names and SQL stay text", () =>
  visit(`${url}#open=group-commit&view=files`, async (page) => {
    const name = '"<b id=mine>x</b>"';
    await page.getByLabel("insert.sql").fill(`SELECT 1;\nUPDATE ${name} SET a = 1;`);
    await page.locator(".gutter .bad").waitFor();
    assert.equal(await page.locator(".gutter .bad").innerText(), "2");
    await page.getByLabel("setup.sql").fill(`CREATE TABLE ${name} (a int); INSERT INTO ${name} VALUES (1);`);
    await settled(page);
    for (const tab of ["One heap page", "Report", "Backends"]) {
      await show(page, tab);
      if (tab !== "Backends") assert((await view(page)).includes("<b id=mine>x</b>"), tab);
      assert.equal(await page.locator("#mine").count(), 0);
    }
  }));

test("a long run answers early, and a new setting cancels it", () =>
  visit(`${url}#open=sandbox&set.pgbench.time=1000`, async (page) => {
    await page.locator('#status[data-status="draft"]').waitFor();
    const cancelled = page.waitForResponse(/api\/cancel/);
    await page.getByLabel("Release").selectOption("14");
    assert((await cancelled).ok());
    await page.locator('#status[data-status="draft"]').waitFor();
    await show(page, "Report");
    assert.match(await view(page), /PostgreSQL 14/);
  }));

test("the export works from file://", async () => {
  const folder = join(scratch, "class");
  execFileSync(PGSIM, ["lab", "--export", folder]);
  let live = 0;
  await visit(`${url}#open=group-commit&set.pgbench.clients=64`, async (page) => {
    live = await settled(page);
  });
  await visit(pathToFileURL(join(folder, "plan.html")).href, async (page) => {
    await page.getByRole("link", { name: /^6\./ }).first().click();
    await page.getByLabel("About 10,000").check();
    await page.getByRole("slider", { name: "Clients" }).press("End");
    assert.equal(await settled(page), live);
    await page.waitForFunction(() => document.querySelectorAll(".chart:first-child .dot").length === 7);
    await tour(page);
  });
});
