// The flows that pass through a browser: making an App from a manifest, installing it, and OAuth with PKCE.

import { createHash, randomBytes } from "node:crypto";
import { type Controls, type Incoming, type Json, type Reply, violation } from "../../stand-in/server.ts";
import type { Routes } from "../api.ts";
import type { Pages } from "../main.ts";
import { app, findUser, found, installation, refuse, type User, userNamed } from "../state.ts";
import { issueToken } from "../tokens.ts";
import { appView } from "./apps.ts";

const MANIFEST_FIELDS =
  "name url hook_attributes redirect_url callback_urls setup_url description public default_events default_permissions request_oauth_on_install setup_on_update";

const manifests = new Map<string, Json>();
const grants = new Map<string, { user: User; challenge: string | null }>();
/** Who is signed in to GitHub in the browser, and whether they agree. */
const browser = { login: "alice", agrees: true };

function form({ body }: Incoming): URLSearchParams {
  return new URLSearchParams(body.toString());
}

function redirect(to: string, parameters: Record<string, string | null>): Reply {
  const url = new URL(to);
  for (const [name, value] of Object.entries(parameters)) if (value !== null) url.searchParams.set(name, value);
  return { status: 302, headers: { location: `${url}` } };
}

function newCode<T>(codes: Map<string, T>, value: T): string {
  const code = randomBytes(20).toString("hex");
  codes.set(code, value);
  return code;
}

function redeem<T>(codes: Map<string, T>, code: string): T | undefined {
  const value = codes.get(code);
  codes.delete(code);
  return value;
}

function manifestProblems({ name, url, hook_attributes: hook, default_events: events, ...rest }: Json): string[] {
  const unknown = Object.keys(rest).filter((field) => !MANIFEST_FIELDS.split(" ").includes(field));
  const rules = {
    "url is missing": url,
    "the name is longer than 34 characters": (name?.length ?? 0) <= 34,
    "events need a hook": hook?.url || !events?.length,
    "the hook is not reachable over the public Internet": !/\/\/(localhost|127\.|\[::1\])/.test(hook?.url ?? ""),
    [`${unknown} is not a field`]: unknown.length === 0,
  };
  return Object.entries(rules).flatMap(([problem, holds]) => (holds ? [] : [problem]));
}

export const pages: Pages = {
  "web/new-app": {
    method: "POST",
    path: /^(?:\/organizations\/[^/]+)?\/settings\/apps\/new$/,
    run(incoming) {
      const manifest = JSON.parse(form(incoming).get("manifest") ?? "{}");
      const problems = manifestProblems(manifest);
      for (const problem of problems) violation(`the manifest: ${problem}`);
      if (problems.length > 0) refuse(422, "Invalid GitHub App configuration");
      const state = incoming.url.searchParams.get("state");
      return redirect(manifest.redirect_url, { code: newCode(manifests, manifest), state });
    },
  },

  "web/install": {
    method: "GET",
    path: /^\/apps\/([^/]+)\/installations\/new$/,
    run(_, [slug]) {
      if (slug !== app.slug) refuse(404, "Not Found");
      Object.assign(installation, { removed: false, permissions: app.permissions });
      const parameters = { installation_id: `${installation.id}`, setup_action: "install" };
      return app.setupUrl ? redirect(app.setupUrl, parameters) : { status: 200, body: "Installed" };
    },
  },

  "web/authorize": {
    method: "GET",
    path: /^\/login\/oauth\/authorize$/,
    run({ url: { searchParams: query } }) {
      if (query.get("client_id") !== app.clientId) refuse(404, "Not Found");
      const [callback, state] = [query.get("redirect_uri") ?? app.callbackUrls[0], query.get("state")];
      if (!callback || !app.callbackUrls.includes(callback)) refuse(400, "The redirect_uri is not the App's");
      const challenge = query.get("code_challenge");
      if (query.get("code_challenge_method") !== "S256" || challenge?.length !== 43) violation("OAuth without PKCE");
      if (!browser.agrees) return redirect(callback, { error: "access_denied", state });
      return redirect(callback, { code: newCode(grants, { user: userNamed(browser.login), challenge }), state });
    },
  },

  "web/access-token": {
    method: "POST",
    path: /^\/login\/oauth\/access_token$/,
    run(incoming) {
      const given = Object.fromEntries(form(incoming));
      // Even a refusal has status 200, and is a form unless JSON is asked for.
      const answer = (fields: Record<string, string>) =>
        incoming.headers.accept === "application/json"
          ? { status: 200, json: fields }
          : { status: 200, body: `${new URLSearchParams(fields)}` };
      if (given.client_id !== app.clientId || given.client_secret !== app.clientSecret) {
        return answer({ error: "incorrect_client_credentials" });
      }
      const grant = redeem(grants, given.code ?? "");
      const proof = createHash("sha256").update(given.code_verifier ?? "");
      if (!grant || grant.challenge !== proof.digest("base64url")) return answer({ error: "bad_verification_code" });
      const { secret } = issueToken("ghu", { user: grant.user, permissions: {} });
      return answer({ access_token: secret, token_type: "bearer", scope: "" });
    },
  },

  "web/icon": { method: "GET", path: /^\/favicon\.ico$/, run: () => ({ status: 204 }) },
};

export const routes: Routes = {
  "apps/create-from-manifest": {
    needs: "nothing",
    run({ params }) {
      const manifest = found(redeem(manifests, params.code));
      Object.assign(app, {
        slug: manifest.name.toLowerCase().replace(/[^a-z0-9]+/g, "-"),
        permissions: manifest.default_permissions,
        events: manifest.default_events ?? [],
        callbackUrls: manifest.callback_urls ?? [],
        setupUrl: manifest.setup_url,
        webhookSecret: manifest.hook_attributes ? app.webhookSecret : null,
      });
      installation.removed = true;
      return { ...appView(), client_secret: app.clientSecret, webhook_secret: app.webhookSecret, pem: app.privateKey };
    },
  },
  "users/get-authenticated": { needs: "user", run: ({ token }) => token?.user },
  "users/get-by-username": { needs: "nothing", run: ({ params }) => found(findUser(params.username)) },
};

export const controls: Controls = {
  setBrowser: (changes) => Object.assign(browser, changes),
  setApp: (changes) => void Object.assign(app, changes),
};
