import { concat, dataOf, decode, type Encoding, encodingOf, wholeLength } from "./buffer/encodings.ts";

export class StringDecoder {
  readonly encoding: Encoding;
  /** The start of a character that the last piece ended in. */
  #held = new Uint8Array();

  constructor(encoding?: string) {
    this.encoding = encodingOf(encoding);
  }

  write(piece: string | ArrayBufferView): string {
    if (typeof piece === "string") return piece;
    const added = dataOf(piece, undefined, "buf");
    const bytes = this.#held.length > 0 ? concat([this.#held, added]) : added;
    const end = wholeLength(bytes, this.encoding);
    this.#held = bytes.slice(end);
    return decode(bytes.subarray(0, end), this.encoding);
  }

  end(piece?: string | ArrayBufferView): string {
    const text = (piece === undefined ? "" : this.write(piece)) + decode(this.#held, this.encoding);
    this.#held = new Uint8Array();
    return text;
  }
}
