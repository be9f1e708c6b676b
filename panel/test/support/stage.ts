// One deployment and one browser for the whole suite. The tests are a story: each starts where the last left off.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach } from "node:test";
import { launch, Visitor } from "./browser.ts";
import { startModel } from "./model.ts";
import { startPier } from "./pier.ts";

export const PASSWORD = "a long enough password";
export const WORKSPACE = "/api/admin/workspaces/00000000-0000-4000-8000-000000000001";

/** The file in `PI_PLUGINS`. Only such a plugin can have markup in its name. */
export const LISTED = "<img src=x onerror=alert(2)>.mjs";

function listPlugin(home: string): Record<string, string> {
  writeFileSync(join(home, LISTED), "export default () => {};");
  return { PI_PLUGINS: `./${LISTED}` };
}

export const [pier, model, browser] = await Promise.all([startPier(listPlugin), startModel(), launch()]);
const visitors: Visitor[] = [];

export async function newVisitor(): Promise<Visitor> {
  const visitor = await Visitor.of(browser, pier.url);
  visitors.push(visitor);
  return visitor;
}

export const operator = await newVisitor();

/** Calls the API with the operator's login, as another of their tabs would. */
export async function call<T>(method: string, path: string, data?: object): Promise<T> {
  const { request } = operator.page;
  const { csrfToken } = await (await request.get("/api/admin/login")).json();
  const reply = await request.fetch(path, { method, data, headers: { origin: pier.url, "x-csrf-token": csrfToken } });
  assert(reply.ok(), await reply.text());
  return reply.json();
}

afterEach((test) => {
  // What follows a failure is likely to fail too, and should not take long about it.
  if ("passed" in test && !test.passed) operator.page.setDefaultTimeout(5000);
  assert.deepEqual(
    visitors.flatMap(({ incidents }) => incidents.splice(0)),
    [],
  );
});

after(async () => {
  await browser.close();
  model.stop();
  await pier.stop();
});
