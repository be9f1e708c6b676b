import type { StreamFn } from "@earendil-works/pi-agent-core";
import { streamSimple } from "@earendil-works/pi-ai/compat";

// Pi sets the default as it starts, in a file that an extension with its own `Agent` would never load here.
let chosen: StreamFn | undefined;

export function setDefaultStreamFn(streamFn: StreamFn | undefined): void {
  chosen = streamFn;
}

export const getDefaultStreamFn = (): StreamFn => chosen ?? streamSimple;
