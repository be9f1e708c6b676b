// How long the panel's Runs and Usage take to open in Chromium, with 100,000 runs stored in SQLite.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { launch } from "../../panel/test/support/browser.ts";
import { startPier } from "../../panel/test/support/pier.ts";

const ROUNDS = 11;
/** Each page's address, what it has once it is drawn, and the request that fills it. */
const PAGES = [
  ["/runs", "tbody tr:nth-child(50)", "/api/v1/runs"],
  ["/runs?state=failed&member=member-0", "tbody tr:nth-child(50)", "/api/v1/runs"],
  ["/usage", ".column", "/api/v1/usage"],
  ["/usage?period=retained", ".column", "/api/v1/usage"],
];

/** In the page: goes to `path` if one is given, and returns once `drawn` has been painted. */
async function open([path, drawn = "", request]: string[]): Promise<[whole: number, api: number]> {
  const frame = () => new Promise(requestAnimationFrame);
  const began = path ? performance.now() : 0;
  if (path) history.pushState(null, "", `/admin${path}`);
  while (!document.querySelector(drawn)) await frame();
  await frame();
  const call = performance.getEntriesByType("resource").findLast(({ name }) => new URL(name).pathname === request);
  return [performance.now() - began, call?.duration ?? Number.NaN];
}

const median = (samples: number[]) => `${samples.toSorted((a, b) => a - b)[ROUNDS >> 1]?.toFixed(0)} ms`;

const [pier, browser] = await Promise.all([startPier(), launch()]);
try {
  const database = new DatabaseSync(join(pier.home, "data/pier.sqlite"), { timeout: 10_000 });
  database.exec(`BEGIN IMMEDIATE; ${readFileSync(new URL("seed.sql", import.meta.url), "utf8")} COMMIT;`);
  database.exec("PRAGMA wal_checkpoint(TRUNCATE)");
  database.close();

  const page = await browser.newPage({ baseURL: pier.url });
  const account = { token: pier.setupToken, name: "bench", password: "password-of-the-benchmarks" };
  await page.request.post("/api/admin/setup", { data: account });

  console.log("| Page | Its request | From another page | From a reload |\n|---|--:|--:|--:|");
  for (const [path = "", ...rest] of PAGES) {
    const [requests, moves, reloads]: [number[], number[], number[]] = [[], [], []];
    for (let round = 0; round < ROUNDS; round++) {
      // A fresh load, so that the panel has cached nothing.
      await page.goto("/admin/markets");
      await page.locator(".tile").first().waitFor();
      const [move, request] = await page.evaluate(open, [path, ...rest]);
      await page.reload({ waitUntil: "commit" });
      const [reload] = await page.evaluate(open, ["", ...rest]);
      requests.push(request);
      moves.push(move);
      reloads.push(reload);
    }
    console.log(`| \`${path}\` | ${median(requests)} | ${median(moves)} | ${median(reloads)} |`);
  }
} finally {
  await browser.close();
  await pier.stop();
}
