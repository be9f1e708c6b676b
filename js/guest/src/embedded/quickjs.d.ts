// QuickJS has these parts of later ECMAScript. The oldest Node that Pier runs on does not, so only this folder may use them.

/// <reference lib="esnext" />

interface Uint8ArrayConstructor {
  fromBase64(text: string, options?: { alphabet: "base64url" }): Uint8Array<ArrayBuffer>;
  fromHex(text: string): Uint8Array<ArrayBuffer>;
}

interface Uint8Array {
  toBase64(options?: { alphabet: "base64url"; omitPadding: boolean }): string;
  toHex(): string;
}
