import { check, isRecord } from "./check.ts";

/** In bytes, of one run's input files, or of one file that is written to a sandbox. */
const MOST_INPUT = 32 * 2 ** 20;

export type FileInput = { path: string; text: string } | { path: string; bytes: Uint8Array; mediaType?: string };

export interface NormalizedFile {
  path: string;
  bytes: Uint8Array;
  mediaType?: string;
}

export interface ChangedFile {
  /** Relative to the sandbox's folder. */
  path: string;
  change: "create" | "modify";
  bytes: Uint8Array;
}

/** Gives the plain form of a relative POSIX path, and throws `InvalidOptionError` for one that could leave its folder. */
export function assertSafeWorkspacePath(path: string): string {
  check(typeof path === "string", "a path must be a string");
  const names = path.split("/").filter((name) => name !== "" && name !== ".");
  const isSafe = !/^\/|^[a-z]:|[\\\0]/i.test(path) && names.length > 0 && !names.includes("..");
  check(isSafe, `the path ${JSON.stringify(path)} must name a file, be relative, and have no "..", backslash or NUL`);
  return unlikeADrive(names.join("/"));
}

/** @internal A name such as `a:b` is relative only behind `./`. */
export function unlikeADrive(path: string): string {
  return /^[a-z]:/i.test(path) ? `./${path}` : path;
}

/** Checks input files, and gives each with its bytes. */
export function normalizeFiles(files: readonly FileInput[] = []): NormalizedFile[] {
  check(Array.isArray(files), "files must be an array");
  const seen = new Set<string>();
  let size = 0;
  return files.map((file) => {
    check(isRecord(file), "a file must be { path, text } or { path, bytes }");
    const path = assertSafeWorkspacePath(file.path as string);
    check(!seen.has(path), `the file ${JSON.stringify(path)} is given twice`);
    seen.add(path);
    const bytes = typeof file.text === "string" ? new TextEncoder().encode(file.text) : file.bytes;
    check(bytes instanceof Uint8Array, `the file ${JSON.stringify(path)} needs a text or a Uint8Array of bytes`);
    size += bytes.length;
    check(size <= MOST_INPUT, `the files are larger than ${MOST_INPUT / 2 ** 20} MiB in all`);
    return typeof file.mediaType === "string" ? { path, bytes, mediaType: file.mediaType } : { path, bytes };
  });
}
