// One inotify instance for the whole guest, since a user may have few. It gives one watch per file, which listeners share.

import * as files from "pier:native/files";
import { whenReady } from "../../../kernel.ts";
import { decode } from "../buffer/encodings.ts";

export interface Change {
  kind: "rename" | "change";
  /** Empty for the watched file itself. */
  name: string;
  isNewFolder: boolean;
}

const MODIFIED = 0x2 | 0x4;
const ADDED = 0x80 | 0x100;
const REMOVED = 0x40 | 0x200 | 0x400 | 0x800;
const WATCH_ENDED = 0x8000;
const FOLDER = 0x40000000;
const HEADER_SIZE = 16;

const listenersOfWatch = new Map<number, Set<(change: Change) => void>>();
let instance: number | undefined;

/** `listener` must not throw. Gives the function that stops it. */
export function watchPath(path: string, listener: (change: Change) => void): () => void {
  instance ??= files.startWatching();
  const fd = instance;
  whenReady("read", fd, () => dispatch(files.read(fd, 64 << 10, undefined)));
  const watch = files.watch(fd, path, MODIFIED | ADDED | REMOVED);
  const listeners = listenersOfWatch.get(watch) ?? new Set();
  listenersOfWatch.set(watch, listeners.add(listener));
  return () => {
    if (!listeners.delete(listener) || listeners.size > 0 || !listenersOfWatch.delete(watch)) return;
    try {
      files.unwatch(fd, watch);
    } catch {
      // The file is gone, and its watch with it.
    }
  };
}

function dispatch(bytes: Uint8Array<ArrayBuffer>): void {
  for (let offset = 0; offset < bytes.length; ) {
    const [watch = 0, mask = 0, , length = 0] = new Int32Array(bytes.buffer, offset, HEADER_SIZE / 4);
    offset += HEADER_SIZE + length;
    const name = decode(bytes.subarray(offset - length, offset)).replaceAll("\0", "");
    if (mask & WATCH_ENDED) listenersOfWatch.delete(watch);
    const change: Change = {
      kind: mask & ~MODIFIED ? "rename" : "change",
      name,
      isNewFolder: Boolean(mask & FOLDER && mask & ADDED),
    };
    for (const listener of [...(listenersOfWatch.get(watch) ?? [])]) listener(change);
  }
}
