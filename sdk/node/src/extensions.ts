import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { check, checkChoice, isText } from "./check.ts";

/** An extension that runs in a child process, where the kernel can confine it. */
export interface ExtensionFile {
  /** A TypeScript or JavaScript file, or a package's folder. */
  path: string | URL;
  /** The default is `trusted`, which has all of the user's access. */
  execution?: "trusted" | "sandboxed" | "read-only";
  /** For a confined one: `read=PATH`, `write=PATH`, `net=HOST`, `env=NAME`, `exec`, `sockets` or `providers`. */
  allow?: readonly string[];
  engine?: "auto" | "embedded" | "node";
}

/** @internal */
export type Factory = (api: never) => unknown;

/** @internal What the child is told of the extensions, and the factories by the names that it is given for them. */
export function sortExtensions(extensions: readonly unknown[] = []): {
  sources: object[];
  factories: Map<string, Factory>;
} {
  check(Array.isArray(extensions), "pi.extensions must be an array");
  const factories = new Map<string, Factory>();
  const sources = extensions.map((extension, index) => {
    const name = `pi.extensions[${index}]`;
    if (typeof extension !== "function") return { file: describeFile(name, extension) };
    factories.set(name, extension as Factory);
    return { inline: name };
  });
  return { sources, factories };
}

function describeFile(name: string, given: unknown): object {
  const file = (typeof given === "string" || given instanceof URL ? { path: given } : given) as ExtensionFile;
  const { path, execution = "trusted", allow = [], engine = "auto" } = file ?? {};
  const isFile = path instanceof URL ? path.protocol === "file:" : isText(path);
  check(isFile, `${name} must be a factory, a path, a file URL or { path }`);
  checkChoice(`${name}.execution`, execution, ["trusted", "sandboxed", "read-only"]);
  checkChoice(`${name}.engine`, engine, ["auto", "embedded", "node"]);
  check(Array.isArray(allow) && allow.every(isText), `${name}.allow must be an array such as ["net=example.com"]`);
  const absolute = (grant: string) => grant.replace(/(?<=^(read|write)=)[^~].*/s, (relative) => resolve(relative));
  return {
    path: path instanceof URL ? fileURLToPath(path) : resolve(path),
    execution,
    allow: allow.map(absolute),
    engine,
  };
}
