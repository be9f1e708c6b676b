// `cp`.

import * as nodePath from "node:path";
import { coded } from "../errors.ts";
import { errno, fileError } from "../system-errors.ts";
import { type Path, pathOf } from "./arguments.ts";
import { copyFileSync } from "./contents.ts";
import { chmodSync, lstatSync, readlinkSync, statSync, symlinkSync, unlinkSync, utimesSync } from "./entries.ts";
import type { Stats } from "./stats.ts";
import { mkdirSync, readdirSync } from "./trees.ts";

/** Yields each answer of the filter, and takes it back once it is settled. */
type Steps = Generator<unknown, void, unknown>;

interface CopyOptions {
  recursive?: boolean;
  force?: boolean;
  errorOnExist?: boolean;
  dereference?: boolean;
  preserveTimestamps?: boolean;
  verbatimSymlinks?: boolean;
  filter?(from: string, to: string): unknown;
}

export function cpSync(src: Path, dest: Path, options: CopyOptions = {}): void {
  const steps = copy(src, dest, options);
  for (let step = steps.next(); !step.done; step = steps.next(step.value)) {
    if (step.value instanceof Promise)
      throw coded(new TypeError("The filter must not return a promise"), "ERR_INVALID_RETURN_VALUE");
  }
}

export async function copyLater(src: Path, dest: Path, options: CopyOptions = {}): Promise<void> {
  const steps = copy(src, dest, options);
  for (let step = steps.next(); !step.done; ) step = steps.next(await step.value);
}

function copy(src: Path, dest: Path, options: CopyOptions): Steps {
  const [from, to] = [pathOf(src, "src"), pathOf(dest, "dest")];
  if (nodePath.resolve(to).startsWith(`${nodePath.resolve(from)}/`)) {
    throw coded(new Error(`Cannot copy ${from} to a subdirectory of self ${to}`), "ERR_FS_CP_EINVAL");
  }
  return copyEntry(from, to, options);
}

function* copyEntry(from: string, to: string, options: CopyOptions): Steps {
  if (options.filter && !(yield options.filter(from, to))) return;
  const look = options.dereference ? statSync : lstatSync;
  const [source, target] = [look(from) as Stats, look(to, { throwIfNoEntry: false })];
  if (target?.ino === source.ino && target.dev === source.dev) {
    throw coded(new Error(`src and dest cannot be the same ${to}`), "ERR_FS_CP_EINVAL");
  }
  if (target && source.isDirectory() !== target.isDirectory()) {
    const [kind, code] = source.isDirectory()
      ? [`non-directory ${to} with directory`, "DIR_TO_NON_DIR"]
      : [`directory ${to} with non-directory`, "NON_DIR_TO_DIR"];
    throw coded(new Error(`Cannot overwrite ${kind} ${from}`), `ERR_FS_CP_${code}`);
  }
  if (source.isDirectory()) {
    if (!options.recursive)
      throw coded(new Error(`Recursive option not enabled, cannot copy a directory: ${from}/`), "ERR_FS_EISDIR");
    mkdirSync(to, { recursive: true });
    for (const name of readdirSync(from))
      yield* copyEntry(nodePath.join(from, name as string), nodePath.join(to, name as string), options);
    if (!target && statSync(to)?.mode !== source.mode) chmodSync(to, source.mode);
  } else if (!target || (options.force ?? true)) {
    if (target) unlinkSync(to);
    else mkdirSync(nodePath.dirname(to), { recursive: true });
    copyFileOrLink(from, to, source, options);
  } else if (options.errorOnExist) {
    throw coded(fileError(errno.EEXIST, "cp", to), "ERR_FS_CP_EEXIST");
  }
}

function copyFileOrLink(from: string, to: string, source: Stats, options: CopyOptions): void {
  if (source.isSymbolicLink()) {
    const link = readlinkSync(from) as string;
    symlinkSync(options.verbatimSymlinks ? link : nodePath.resolve(nodePath.dirname(from), link), to);
  } else {
    copyFileSync(from, to);
    if (options.preserveTimestamps) utimesSync(to, source.atimeMs / 1000, source.mtimeMs / 1000);
  }
}
