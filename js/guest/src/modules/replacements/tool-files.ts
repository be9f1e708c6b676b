// The default file operations of Pi's tools. Extensions offer those in place of the core tools, so the host's refusal
// of Pier's private paths holds for them too.

import * as fs from "node:fs/promises";
import { resolve } from "node:path";
import { currentThread } from "pier:linker";

function admitted<Rest extends unknown[], Result>(operation: (path: string, ...rest: Rest) => Promise<Result>) {
  return async (path: string, ...rest: Rest): Promise<Result> => {
    currentThread().ask("admitPath", resolve(path));
    return operation(path, ...rest);
  };
}

export const fsAccess = admitted(fs.access);
export const fsMkdir = admitted(fs.mkdir);
export const fsOpen = admitted(fs.open);
export const fsReadFile = admitted(fs.readFile);
export const fsStat = admitted(fs.stat);
export const fsWriteFile = admitted(fs.writeFile);
