/** The text of anything that can be thrown. */
export function messageOf(error: unknown): string {
  try {
    return String(error instanceof Error ? error.message : error);
  } catch {
    return "An error that has no text was thrown";
  }
}

/** The error for something that Pi has and Pier lacks. */
export function unsupported(what: string): Error {
  return new Error(`Pier does not support ${what}`);
}

/** Methods of `owner` that throw when called. */
export function unsupportedMethods<Name extends string>(owner: string, names: readonly Name[]) {
  const refuse = (name: string) => () => {
    throw unsupported(`${owner}.${name}()`);
  };
  return Object.fromEntries(names.map((name) => [name, refuse(name)])) as Record<Name, () => never>;
}

/** Properties of `owner` that throw when read. They are not enumerable, so that the owner can be spread. */
export function unsupportedProperties(owner: string, names: readonly string[]): PropertyDescriptorMap {
  const refuse = (name: string) => () => {
    throw unsupported(`${owner}.${name}`);
  };
  return Object.fromEntries(names.map((name) => [name, { get: refuse(name), configurable: true }]));
}
