// The part of `Buffer` that Pi's truncation helpers use. Only their chunk sees it.

class Utf8Bytes extends Uint8Array {
  override toString(): string {
    return new TextDecoder().decode(this);
  }
}

export const Buffer = {
  from: (text: string) => new Utf8Bytes(new TextEncoder().encode(text)),
  byteLength: (text: string) => new TextEncoder().encode(text).length,
};
