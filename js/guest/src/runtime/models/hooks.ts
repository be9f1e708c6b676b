// Pi's provider events. Each dispatcher gives a replacement only if something changed.

import type { SimpleStreamOptions } from "@earendil-works/pi-ai";
import { hasHandlers, hooks, observe } from "../events/hook.ts";
import { watch } from "../json.ts";
import type { Call } from "../peer.ts";
import type { Thread } from "../thread.ts";

export async function beforeRequest(thread: Thread, { payload }: { payload: unknown }, call: Call): Promise<unknown> {
  const ifEdited = watch(payload);
  return ifEdited(await editPayload(thread, payload, call));
}

export async function beforeHeaders(thread: Thread, event: { type: string; headers: object }, call: Call) {
  const { headers } = event;
  const ifEdited = watch(headers);
  await observe(thread, event, call);
  return ifEdited(headers);
}

async function editPayload(thread: Thread, payload: unknown, call: Call): Promise<unknown> {
  const type = "before_provider_request";
  let latest = payload;
  for (const hook of hooks(thread, type, call)) latest = (await hook.attempt({ type, payload: latest })) ?? latest;
  return latest;
}

/** The options through which a provider's own protocol fires the events. */
export function providerCallbacks(thread: Thread, call: Call): SimpleStreamOptions {
  const ifHeard = <F>(type: string, callback: (type: string) => F) =>
    hasHandlers(thread, type) ? callback(type) : thread.models.unheard;
  return {
    onPayload: ifHeard("before_provider_request", () => (payload) => editPayload(thread, payload, call)),
    onResponse: ifHeard(
      "after_provider_response",
      (type) => (response) => observe(thread, { type, status: response.status, headers: response.headers }, call),
    ),
    onProviderStreamEvent: ifHeard(
      "provider_stream_event",
      (type) => (data, model) =>
        observe(thread, { type, data, provider: model.provider, api: model.api, model: model.id }, call),
    ),
  };
}
