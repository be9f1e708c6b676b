export function folderOf(file: string): string {
  return file.slice(0, file.lastIndexOf("/")) || "/";
}

export function fileUrl(file: string): string {
  return `file://${encodeURI(file).replaceAll("?", "%3F").replaceAll("#", "%23")}`;
}

/** A `file:` URL as a path, and any other specifier as it is. */
export function pathOf(specifier: string): string {
  return specifier.startsWith("file://") ? decodeURIComponent(specifier.slice(7).replace(/[?#].*/, "")) : specifier;
}

export function isTypeScript(file: string): boolean {
  return /\.[cm]?tsx?$/.test(file);
}

/** The name of Pi's main package, if `file` is an entry point of an installed copy. */
export function piPackageAt(file: string): string | undefined {
  return /\/(@earendil-works\/pi-coding-agent)\/dist\/(bundle\/)?index\.js$/.exec(file)?.[1];
}
