import { fileURLToPath } from "node:url";
import { unsupported } from "../../../runtime/errors.ts";
import type { EmbeddedRealm } from "../../kernel.ts";
import { invalidValue } from "./errors.ts";

/** Node's, whether or not this engine has them. */
const builtinModules = `assert assert/strict async_hooks buffer child_process cluster console constants crypto dgram
  diagnostics_channel dns dns/promises domain events fs fs/promises http http2 https inspector inspector/promises module
  net os path path/posix path/win32 perf_hooks process punycode querystring readline readline/promises repl stream
  stream/consumers stream/promises stream/web string_decoder sys timers timers/promises tls trace_events tty url util
  util/types v8 vm wasi worker_threads zlib node:ffi node:sea node:sqlite node:test node:test/reporters`.split(/\s+/);

const isBuiltin = (name: string) =>
  builtinModules.includes(name) || builtinModules.includes(name.replace(/^node:/, ""));

function fileOf(location: string | URL): string {
  const text = String(location);
  if (text.startsWith("/")) return text;
  if (text.startsWith("file:")) return fileURLToPath(text);
  throw invalidValue("filename", location, "must be a file URL object, file URL string, or absolute path string");
}

export default function createModule(realm: () => EmbeddedRealm): object {
  const createRequire = (location: string | URL) => realm().loader.createRequire(fileOf(location));
  function Module(): never {
    throw unsupported("new Module() on the embedded engine");
  }
  return Object.assign(Module, { Module, builtinModules, isBuiltin, createRequire });
}
