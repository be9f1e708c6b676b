import { unsupported } from "../../../runtime/errors.ts";

export const refuse = (what: string) => unsupported(`${what} on the embedded engine`);

/** Throws for anything but American English with the `known` options. */
export function checkFormat(locales: unknown, options: object, known: string[]): void {
  const [locale = "en"] = [locales].flat();
  if (!/^(en|en-US|default)$/i.test(`${locale}`)) throw refuse(`the locale ${locale}`);
  const other = Object.entries(options).find(([name, value]) => value !== undefined && !known.includes(name));
  if (other) throw refuse(`the locale option ${other[0]}`);
}
