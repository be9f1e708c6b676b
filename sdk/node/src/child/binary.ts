import { accessSync, constants, statSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, isAbsolute, join, resolve } from "node:path";
import { PierError } from "../errors.ts";

const PLATFORM_PACKAGE = `pier-agent-${process.platform}-${process.arch}`;

/** The `pier` that `PIER_BIN` names, else the platform package's, else the one on the `PATH`. */
export function findBinary(): string {
  const { PIER_BIN, PATH = "" } = process.env;
  if (PIER_BIN)
    return isProgram(PIER_BIN) ? resolve(PIER_BIN) : fail(`PIER_BIN names ${PIER_BIN}, which is no program`);
  const onPath = () =>
    PATH.split(delimiter)
      .filter(isAbsolute)
      .map((folder) => join(folder, "pier"))
      .find(isProgram);
  return inPackage() ?? onPath() ?? fail(`install ${PLATFORM_PACKAGE}, set PIER_BIN, or put pier on the PATH`);
}

function inPackage(): string | undefined {
  try {
    return createRequire(import.meta.url).resolve(`${PLATFORM_PACKAGE}/bin/pier`);
  } catch {
    return undefined;
  }
}

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function fail(advice: string): never {
  throw new PierError(`cannot find the pier binary: ${advice}`, { code: "binary_missing" });
}
