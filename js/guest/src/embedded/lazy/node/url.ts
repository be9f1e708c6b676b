import { resolve } from "node:path";
import { coded, invalidType, validateString } from "./errors.ts";

export function fileURLToPath(location: unknown): string {
  const url = typeof location === "string" ? new URL(location) : location;
  if (!(url instanceof URL)) throw invalidType("path", "of type string or an instance of URL", location);
  if (url.protocol !== "file:") throw coded(new TypeError("The URL must be of scheme file"), "ERR_INVALID_URL_SCHEME");
  if (url.hostname) {
    throw coded(
      new TypeError(`File URL host must be "localhost" or empty on ${process.platform}`),
      "ERR_INVALID_FILE_URL_HOST",
    );
  }
  if (/%2f/i.test(url.pathname)) {
    throw coded(new TypeError("File URL path must not include encoded / characters"), "ERR_INVALID_FILE_URL_PATH");
  }
  return decodeURIComponent(url.pathname);
}

export function pathToFileURL(path: string): URL {
  validateString(path, "path");
  const absolute = resolve(path);
  const escaped = encodeURI(absolute.toWellFormed()).replace(/[?#]/g, encodeURIComponent).replaceAll("~", "%7E");
  return new URL(`file://${escaped}${path.endsWith("/") && absolute !== "/" ? "/" : ""}`);
}

export const domainToASCII = (domain: string) => URL.parse(`ws://${domain}`)?.hostname ?? "";
