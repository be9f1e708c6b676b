// The logins and keys of extensions' providers. The host stores them, and decides when one is renewed.

import type {
  AuthContext,
  AuthEvent,
  AuthPrompt,
  Credential,
  ModelAuth,
  OAuthAuth,
  OAuthCredential,
  Provider,
} from "@earendil-works/pi-ai";
import type { Call } from "../peer.ts";
import type { Thread } from "../thread.ts";
import { presentHeaders } from "./definitions.ts";
import type { Registration } from "./state.ts";

/** The same for both forms of provider. */
export function oauthOf({ native, config: { oauth } }: Registration): OAuthAuth | undefined {
  if (native || !oauth) return native?.auth.oauth;
  return {
    name: oauth.name,
    async login({ notify, prompt, signal }) {
      const credentials = await oauth.login({
        signal,
        onAuth: (page) => notify({ ...page, type: "auth_url" }),
        onDeviceCode: (code) => notify({ ...code, type: "device_code" }),
        onProgress: (message) => notify({ message, type: "progress" }),
        onPrompt: (question) => prompt({ ...question, type: "text" }),
        onSelect: (question) => prompt({ ...question, type: "select" }),
        onManualCodeInput: () => prompt({ type: "manual_code", message: "Authorization code or redirect URL:" }),
      });
      return { ...credentials, type: "oauth" };
    },
    refresh: async (credential, signal) => ({ ...(await oauth.refreshToken(credential, signal)), type: "oauth" }),
    toAuth: async (credential) => ({ apiKey: await oauth.getApiKey(credential) }),
  };
}

function requireOauth(registration: Registration): OAuthAuth {
  const oauth = oauthOf(registration);
  if (!oauth) throw new Error(`Provider "${registration.name}" has no OAuth login`);
  return oauth;
}

export function logIn(registration: Registration, call: Call): Promise<OAuthCredential> {
  const { thread, realm } = registration.extension;
  return realm.run(() =>
    requireOauth(registration).login({
      signal: call.signalFor(realm),
      prompt: (prompt) => ask(thread, prompt),
      notify: (event) => thread.ui.notify(describe(event)),
    }),
  );
}

export function refreshLogin(registration: Registration, login: OAuthCredential, call: Call): Promise<OAuthCredential> {
  const { realm } = registration.extension;
  return realm.run(() => requireOauth(registration).refresh(login, call.signalFor(realm)));
}

/** What one request is sent with. */
export async function resolveAuth(registration: Registration, login: Credential | null, call: Call) {
  const { extension, native } = registration;
  const auth = await extension.realm.run(async (): Promise<ModelAuth | undefined> => {
    if (login?.type === "oauth") return requireOauth(registration).toAuth(login);
    const input = { ctx: AMBIENT, credential: login ?? undefined, signal: call.signalFor(extension.realm) };
    return (await native?.auth.apiKey?.resolve(input))?.auth;
  });
  return auth && { ...auth, headers: presentHeaders({ ...native?.headers, ...auth.headers }) };
}

export async function hasKey({ auth: { apiKey } }: Provider, login: Credential | undefined, signal: AbortSignal) {
  const input = { ctx: AMBIENT, credential: login?.type === "api_key" ? login : undefined, signal };
  return Boolean(await (apiKey?.check ? apiKey.check(input) : apiKey?.resolve(input)));
}

/** What the extension could see for itself. */
const AMBIENT: AuthContext = {
  env: async (name) => process.env[name] || undefined,
  async fileExists(path) {
    const home = () => process.getBuiltinModule("node:os").homedir();
    return process.getBuiltinModule("node:fs").existsSync(path.replace(/^~(?=\/|$)/, home));
  },
};

async function ask({ ui }: Thread, prompt: AuthPrompt): Promise<string> {
  const { message, signal } = prompt;
  let answer: string | undefined;
  if (prompt.type === "select") {
    const labels = prompt.options.map(({ label }) => label);
    const chosen = await ui.select(message, labels, { signal });
    answer = prompt.options.find(({ label }) => label === chosen)?.id;
  } else {
    answer = await ui.input(message, prompt.placeholder, { signal });
  }
  if (answer === undefined) throw new Error("Login cancelled");
  return answer;
}

function describe(event: AuthEvent): string {
  switch (event.type) {
    case "auth_url":
      return [`Open ${event.url}`, event.instructions].filter(Boolean).join("\n");
    case "device_code":
      return `Open ${event.verificationUri} and enter the code ${event.userCode}`;
    case "info":
      return [event.message, ...(event.links ?? []).map(({ url }) => url)].join("\n");
    default:
      return event.message;
  }
}
