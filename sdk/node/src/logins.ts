// Credentials, as the child takes them.

import type { Call } from "../../../js/guest/src/runtime/peer.ts";
import type { Actions } from "./child/targets.ts";
import type { CredentialBlob, Credentials } from "./credentials.ts";

type Normalized = Exclude<Credentials, string>;

export function describeCredentials(credentials: Normalized): object {
  if (credentials.type === "local" && credentials.agentDir) return { type: "agentDir", path: credentials.agentDir };
  return credentials.type === "shared" ? { type: "shared" } : credentials;
}

/** The store's lock is held until the child saves, or cancels its call. */
export function loginActions(credentials: Normalized): Actions {
  if (credentials.type !== "shared") return {};
  const releases = new Map<number, (next?: CredentialBlob) => void>();
  let lastLock = 0;
  const hold = async (call: Call, current: CredentialBlob | undefined) => {
    if (call.cancelled) return { result: null };
    const lock = ++lastLock;
    const next = await new Promise<CredentialBlob | undefined>((release) => {
      releases.set(lock, release);
      call.onCancel(() => release(undefined));
      call.progress([lock, current ?? {}]);
    }).finally(() => releases.delete(lock));
    return next ? { result: null, next } : { result: null };
  };
  return {
    lockLogins: async (_, call) => void (await credentials.store.withLock(credentials.key, (blob) => hold(call, blob))),
    saveLogins: ([lock, next]: [number, CredentialBlob]) => releases.get(lock)?.(next),
  };
}
