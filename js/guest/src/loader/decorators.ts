// What compiled decorators call. They are TypeScript's `experimentalDecorators`, the kind that Pi's loader has.

type Decorator = (target: object, key?: PropertyKey, more?: unknown) => object | undefined;

/** A class comes without `key`. The descriptor is `null` for a method or an accessor, and absent for a field. */
export function decorate(decorators: (Decorator | undefined)[], target: object, key?: PropertyKey, given?: null) {
  if (key === undefined) return decorators.reduceRight((value: object, apply) => apply?.(value) || value, target);
  const original: object | undefined = given === null ? Object.getOwnPropertyDescriptor(target, key) : given;
  const descriptor = decorators.reduceRight((value, apply) => apply?.(target, key, value) || value, original);
  if (descriptor) Object.defineProperty(target, key, descriptor);
  return descriptor;
}

export function decorateParam(index: number, decorator: Decorator): Decorator {
  return (target, key) => void decorator(target, key, index);
}

/** Types are recorded only if a library has added `Reflect.metadata`. */
export function decorateMetadata(key: string, value: unknown): Decorator | undefined {
  return (Reflect as { metadata?(key: string, value: unknown): Decorator }).metadata?.(key, value);
}
