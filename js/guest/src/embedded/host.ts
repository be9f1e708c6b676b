import type { Peer } from "../runtime/peer.ts";

let connected: Peer;

/** The guest's one connection. */
export const host = {
  connect(peer: Peer): void {
    connected = peer;
  },
  get peer(): Peer {
    return connected;
  },
  /** Writes one message, without its line break. */
  log: (text: string) => connected.notify("log", undefined, text),
};
