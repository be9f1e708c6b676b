// Code from the compiler process, whose end is `crates/guest/src/node/compiler.rs`. This file is part of the boot
// script, and chunks reach that copy of it as `pier:scripts`.

import { readSync, writeSync } from "node:fs";
import * as vm from "node:vm";
import * as self from "./scripts.ts";

export interface Reply<T> {
  value: T;
  code: string;
  /** V8's compiled form of the code. It may be empty or out of date. */
  compiled: Buffer;
}

const HEADER = 12;
/** How long saving compiled code may keep the host's frames waiting, in milliseconds. */
const SAVING_TIME = 20;

const socket = Number(process.argv.splice(1, 1)[0]);
const requireBuiltin = require;
const chunks = new Map<string, unknown>();
/** The compiler files what is saved under the last code that it sent by that name. */
const unsaved = new Map<string, vm.Script>();

/** Waits for the reply. Throws what the compiler gives as an error. */
export function ask<T>(request: unknown, attachment: Buffer = Buffer.alloc(0)): Reply<T> {
  const json = Buffer.from(JSON.stringify(request));
  const header = Buffer.alloc(HEADER);
  header.writeUInt32LE(json.length, 0);
  header.writeUInt32LE(attachment.length, 8);
  transfer(Buffer.concat([header, json, attachment]), writeSync);

  transfer(header, readSync);
  const codeStart = header.readUInt32LE(0);
  const codeEnd = codeStart + header.readUInt32LE(4);
  const body = transfer(Buffer.allocUnsafe(codeEnd + header.readUInt32LE(8)), readSync);
  const value = JSON.parse(body.toString("utf8", 0, codeStart));
  if (value?.location) throw Object.assign(new SyntaxError(value.error), { location: value.location });
  if (value?.error) throw new Error(value.error);
  return { value, code: body.toString("utf8", codeStart, codeEnd), compiled: body.subarray(codeEnd) };
}

type Move = (socket: number, bytes: Buffer, offset: number, length: number, position: null) => number;

function transfer(bytes: Buffer, move: Move): Buffer {
  for (let done = 0; done < bytes.length; ) {
    const moved = move(socket, bytes, done, bytes.length - done, null);
    if (moved === 0) throw new Error("Pier's compiler has stopped");
    done += moved;
  }
  return bytes;
}

/** The value of `code`, which is the chunk or the file called `name`. */
export function evaluate<T>(name: string, code: string, compiled: Buffer): T {
  unsaved.delete(name);
  const script = new vm.Script(code, {
    filename: name,
    cachedData: compiled.length > 0 ? compiled : undefined,
    // For an `import()` that the compiler could not see, as in `new Function`.
    importModuleDynamically: vm.constants?.USE_MAIN_CONTEXT_DEFAULT_LOADER,
  });
  if (script.cachedDataRejected !== false) unsaved.set(name, script);
  return script.runInThisContext();
}

/** Saves V8's form of new scripts. It includes the functions that have run, so later is better. */
export function save(): void {
  const end = Date.now() + SAVING_TIME;
  for (const [name, script] of unsaved) {
    if (Date.now() > end) return void setImmediate(save);
    ask({ keep: name }, script.createCachedData());
    unsaved.delete(name);
  }
}

export function loadChunk<T>(name: string): T {
  if (!chunks.has(name)) {
    const { code, compiled } = ask({ chunk: name });
    const run = evaluate<(require: (specifier: string) => unknown) => unknown>(name, code, compiled);
    chunks.set(
      name,
      run((specifier) => (specifier === "pier:scripts" ? self : requireBuiltin(specifier))),
    );
  }
  return chunks.get(name) as T;
}
