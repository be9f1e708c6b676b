// A child's standard streams.

import { Readable, Writable } from "node:stream";
import { close } from "pier:native/files";
import { currentRealm, stopWaiting, whenReady } from "../../../kernel.ts";
import { callError } from "../system-errors.ts";
import { readPipe, writePipe } from "./launch.ts";

type Done = (error?: Error | null) => void;

/** No pipe keeps the guest alive. */
const UNCOUNTED = {
  ref() {
    return this;
  },
  unref() {
    return this;
  },
};

function closing(fd: number | undefined) {
  return (error: Error | null, done: Done) => {
    if (fd !== undefined) {
      stopWaiting(fd);
      close(fd);
    }
    done(error);
  };
}

/** Without a descriptor, as for a process that never started, it is empty. */
export function outputPipe(fd?: number): Readable {
  const receive = currentRealm().task("child process", () => {
    const bytes = readPipe(fd as number);
    // Before the push, which may ask for more.
    stopWaiting(fd as number);
    stream.push(bytes.length > 0 ? Buffer.from(bytes.buffer) : null);
  });
  const stream = new Readable({
    read: () => (fd === undefined ? stream.push(null) : whenReady("read", fd, receive)),
    destroy: closing(fd),
  });
  // Reading ahead lets a child finish whose output nobody takes.
  process.nextTick(() => stream.read(0));
  return Object.assign(stream, UNCOUNTED);
}

/** Without a descriptor it takes nothing. */
export function inputPipe(fd?: number): Writable {
  const realm = currentRealm();
  const send = (pipe: number, bytes: Uint8Array, done: Done): unknown => {
    let rest: Uint8Array;
    stopWaiting(pipe);
    try {
      rest = writePipe(pipe, bytes);
    } catch (thrown) {
      return done(callError(thrown, "write"));
    }
    return rest.length === 0 ? done() : whenReady("write", pipe, realm.task("child process", send, [pipe, rest, done]));
  };
  const stream = new Writable({
    write: (bytes, _, done) => (fd === undefined ? done() : send(fd, bytes, done)),
    destroy: closing(fd),
  });
  return Object.assign(stream, UNCOUNTED);
}
