import { resolve } from "node:path";
import { isRecord, isText } from "./check.ts";
import { CredentialError } from "./errors.ts";

export type StoredCredential =
  | { type: "api_key"; key?: string; env?: Record<string, string> }
  | { type: "oauth"; access: string; refresh: string; expires: number; [more: string]: unknown };

/** By provider. */
export type CredentialBlob = Record<string, StoredCredential>;

export interface CredentialStore {
  /** Calls `use` while nobody else has `key`, stores its `next` if it gives one, and gives its `result`. */
  withLock<T>(
    key: string,
    use: (current: CredentialBlob | undefined) => Promise<{ result: T; next?: CredentialBlob }>,
  ): Promise<T>;
}

/** Where the providers' keys come from. Pi's `models.json` and `settings.json` are read in every case. */
export type Credentials =
  | "local"
  | { type: "env" }
  | { type: "local"; agentDir?: string; allowInProduction?: boolean }
  | { type: "agentDir"; path: string }
  | { type: "apiKeys"; keys: Record<string, string> }
  | { type: "shared"; key: string; store: CredentialStore };

/** Checks credentials, and gives them as an object whose paths are absolute. Throws `CredentialError`. */
export function normalizeCredentials(given: Credentials = { type: "env" }): Exclude<Credentials, string> {
  const credentials: Exclude<Credentials, string> = given === "local" ? { type: "local" } : given;
  switch (credentials?.type) {
    case "env":
      return { type: "env" };
    case "local": {
      const { agentDir, allowInProduction } = credentials;
      const isAllowed = process.env.NODE_ENV !== "production" || allowInProduction === true;
      insist(isAllowed, "local credentials are refused under NODE_ENV=production, unless allowInProduction is true");
      insist(agentDir === undefined || isText(agentDir), "credentials.agentDir must be a path");
      return agentDir === undefined ? { ...credentials } : { ...credentials, agentDir: resolve(agentDir) };
    }
    case "agentDir":
      insist(isText(credentials.path), "credentials.path must be the folder that holds auth.json");
      return { type: "agentDir", path: resolve(credentials.path) };
    case "apiKeys": {
      const keys = isRecord(credentials.keys) ? Object.entries(credentials.keys) : [];
      insist(keys.length > 0, "credentials.keys must have at least one provider's key");
      for (const [provider, key] of keys) insist(isText(key), `the key for ${provider} is blank, or not a string`);
      return { type: "apiKeys", keys: Object.fromEntries(keys) };
    }
    case "shared":
      insist(isText(credentials.key), "credentials.key must be a string");
      insist(typeof credentials.store?.withLock === "function", "credentials.store must have a withLock method");
      return { ...credentials };
    default:
      return insist(
        false,
        'credentials must be "local", or have the type env, local, agentDir, apiKeys or shared',
      ) as never;
  }
}

function insist(condition: boolean, problem: string): void {
  if (!condition) throw new CredentialError(problem, { code: "credentials_invalid" });
}
