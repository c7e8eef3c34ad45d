// Takes the README's picture: `node screenshot.js FILE`.

import { settled, startLab } from "./lab.js";

const { url, visit, stop } = await startLab();
try {
  await visit(`${url}#open=more-clients&guess=3&set.pgbench.clients=32`, async (page) => {
    await settled(page);
    await page.waitForFunction(() => document.querySelectorAll(".chart:first-child .dot").length === 7);
    await page.screenshot({ path: process.argv[2] });
  });
} finally {
  await stop();
}
