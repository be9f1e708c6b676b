// Finding in-place edits without serialising: a copy shares its strings, so comparing them costs nothing.

type Fields = Record<string, unknown>;

/** A deep copy of a value that came from JSON. */
export function copy<T>(value: T): T {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copy) as T;
  const fields = { ...value } as Fields;
  for (const key in fields) {
    if (typeof fields[key] === "object") fields[key] = copy(fields[key]);
  }
  return fields as T;
}

/** Whether `value`, which may be anything, still equals `original`, which came from JSON. */
export function unchanged(original: unknown, value: unknown): boolean {
  if (original === value) return true;
  if (typeof original !== "object" || typeof value !== "object" || !original || !value) return false;
  if (Array.isArray(original)) {
    if (!Array.isArray(value) || original.length !== value.length) return false;
    for (let index = 0; index < original.length; index++) {
      if (!unchanged(original[index], value[index])) return false;
    }
    return true;
  }
  let count = 0;
  for (const key in original) {
    const before = (original as Fields)[key];
    const after = (value as Fields)[key];
    if (before !== after && !unchanged(before, after)) return false;
    count++;
  }
  return !Array.isArray(value) && Object.keys(value).length === count;
}

/** Remembers `original`. The function that it returns gives a value back only if it differs from that. */
export function watch<T>(original: T): (value: T) => T | undefined {
  const before = copy(original);
  return (value) => (unchanged(before, value) ? undefined : value);
}

export function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
