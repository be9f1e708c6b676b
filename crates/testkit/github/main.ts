// A stand-in for GitHub, with one App that is installed on one organisation. docs/github.md describes it.

import { readdirSync } from "node:fs";
import { type Controls, type Incoming, type Matched, type Reply, serve } from "../stand-in/server.ts";
import { API_PREFIX, type Routes, restApi, unserved } from "./api.ts";
import { addRepository } from "./routes/repositories.ts";
import { app, errorReply, site } from "./state.ts";
import { matchGit } from "./transport.ts";

/** What is not part of the REST API, by an operation name of its own. */
export type Pages = Record<string, { method: string; path: RegExp; run(incoming: Incoming, parts: string[]): Reply }>;

const all = { routes: {} as Routes, pages: {} as Pages, controls: {} as Controls };
for (const file of readdirSync(new URL("routes", import.meta.url))) {
  const { routes, pages, controls } = await import(`./routes/${file}`);
  Object.assign(all.routes, routes);
  Object.assign(all.pages, pages);
  Object.assign(all.controls, controls);
}
const matchApi = restApi(all.routes);
addRepository({ files: { "README.md": "# Widgets\n" } });

function matchPage(incoming: Incoming): Matched | undefined {
  for (const [operation, { method, path, run }] of Object.entries(all.pages)) {
    const parts = method === incoming.method && path.exec(incoming.url.pathname);
    if (parts) return { operation, run: () => run(incoming, parts.slice(1)) };
  }
  return undefined;
}

serve({
  controls: all.controls,
  match(incoming) {
    if (API_PREFIX.test(incoming.url.pathname)) return matchApi(incoming);
    return matchGit(incoming) ?? matchPage(incoming) ?? unserved(incoming);
  },
  failure: (status) => errorReply(status, status < 500 ? "Refused" : "Server Error"),
  rateLimited: () => ({
    ...errorReply(403, "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."),
    headers: { "retry-after": "1" },
  }),
  describe(url) {
    site.url = url;
    const { clientId, privateKey, clientSecret, webhookSecret } = app;
    const urls = { webUrl: url, apiUrl: `${url}/api` };
    return { ...urls, app: { ...urls, clientId, privateKey, clientSecret, webhookSecret } };
  },
});
