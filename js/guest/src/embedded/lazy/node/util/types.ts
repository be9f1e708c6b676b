// `util.types`.

const tagged =
  (...tags: string[]) =>
  (value: unknown) =>
    tags.includes(Object.prototype.toString.call(value).slice(8, -1));
const instanceOf = (kind: object) => (value: unknown) =>
  Object.prototype.isPrototypeOf.call(Reflect.get(kind, "prototype"), value as object);

export const isArrayBuffer = instanceOf(ArrayBuffer);
export const isSharedArrayBuffer = instanceOf(SharedArrayBuffer);
export const isDataView = instanceOf(DataView);
export const isDate = instanceOf(Date);
export const isMap = instanceOf(Map);
export const isSet = instanceOf(Set);
export const isWeakMap = instanceOf(WeakMap);
export const isWeakSet = instanceOf(WeakSet);
export const isPromise = instanceOf(Promise);
export const isRegExp = instanceOf(RegExp);
export const isUint8Array = instanceOf(Uint8Array);
export const isUint8ClampedArray = instanceOf(Uint8ClampedArray);
export const isUint16Array = instanceOf(Uint16Array);
export const isUint32Array = instanceOf(Uint32Array);
export const isInt8Array = instanceOf(Int8Array);
export const isInt16Array = instanceOf(Int16Array);
export const isInt32Array = instanceOf(Int32Array);
export const isFloat16Array = instanceOf(Float16Array);
export const isFloat32Array = instanceOf(Float32Array);
export const isFloat64Array = instanceOf(Float64Array);
export const isBigInt64Array = instanceOf(BigInt64Array);
export const isBigUint64Array = instanceOf(BigUint64Array);
export const isBigIntObject = (value: unknown) => value instanceof BigInt;
export const isBooleanObject = (value: unknown) => value instanceof Boolean;
export const isNumberObject = (value: unknown) => value instanceof Number;
export const isStringObject = (value: unknown) => value instanceof String;
export const isSymbolObject = (value: unknown) => value instanceof Symbol;
export const isArgumentsObject = tagged("Arguments");
export const isAsyncFunction = tagged("AsyncFunction", "AsyncGeneratorFunction");
export const isGeneratorFunction = tagged("GeneratorFunction", "AsyncGeneratorFunction");
export const isGeneratorObject = tagged("Generator", "AsyncGenerator");
export const isMapIterator = tagged("Map Iterator");
export const isSetIterator = tagged("Set Iterator");
export const isNativeError = Error.isError;
export const isArrayBufferView = ArrayBuffer.isView;
export const isTypedArray = instanceOf(Object.getPrototypeOf(Uint8Array));
export const isAnyArrayBuffer = (value: unknown) => isArrayBuffer(value) || isSharedArrayBuffer(value);
export const isBoxedPrimitive = (value: unknown) =>
  [BigInt, Boolean, Number, String, Symbol].some((kind) => value instanceof kind);
