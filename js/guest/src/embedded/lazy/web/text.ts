import { decodeUtf8 } from "pier:native/text";
import { unsupported } from "../../../runtime/errors.ts";
import { bytesOf, concat, decode, encode, wholeLength } from "../node/buffer/encodings.ts";
import { coded, invalidType } from "../node/errors.ts";

/** What Windows-1252 has in place of the C1 controls. */
const WINDOWS_EXTRAS = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

const ENCODINGS = {
  "utf-8": { labels: /^(unicode-1-1-)?utf-?8$/, units: "utf8", decode: decodeUtf8 },
  "utf-16le": {
    labels: /^utf-16(le)?$/,
    units: "utf16le",
    decode(bytes: Uint8Array, fatal: boolean) {
      const text = decode(bytes, "utf16le") + (bytes.length % 2 ? "\ud800" : "");
      return fatal && !text.isWellFormed() ? undefined : text.toWellFormed();
    },
  },
  "windows-1252": {
    labels: /^(latin1|iso-?8859-1|(us-)?ascii|(windows-|cp)1252)$/,
    units: "latin1",
    decode: (bytes: Uint8Array) =>
      decode(bytes, "latin1").replace(/[\x80-\x9f]/g, (control) => WINDOWS_EXTRAS.charAt(control.charCodeAt(0) - 0x80)),
  },
} as const;

type Name = keyof typeof ENCODINGS;

export class TextEncoder {
  readonly encoding = "utf-8";

  encode(text: unknown = ""): Uint8Array {
    return encode(String(text));
  }

  encodeInto(text: string, target: Uint8Array): { read: number; written: number } {
    const start = encode(text).subarray(0, target.length);
    const fitting = start.subarray(0, wholeLength(start, "utf8"));
    target.set(fitting);
    return { read: decode(fitting).length, written: fitting.length };
  }
}

export class TextDecoder {
  readonly encoding: Name;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  /** The start of a character that the last piece of a stream ended in. */
  #held = new Uint8Array();
  #atStart = true;

  constructor(label = "utf-8", { fatal = false, ignoreBOM = false } = {}) {
    const name = (Object.keys(ENCODINGS) as Name[]).find((name) =>
      ENCODINGS[name].labels.test(label.trim().toLowerCase()),
    );
    if (!name) throw coded(unsupported(`the encoding "${label}" on the embedded engine`), "ERR_ENCODING_NOT_SUPPORTED");
    this.encoding = name;
    this.fatal = fatal;
    this.ignoreBOM = ignoreBOM;
  }

  decode(input: ArrayBuffer | ArrayBufferView = new Uint8Array(), { stream = false } = {}): string {
    if (typeof input !== "object") throw invalidType("input", "an instance of ArrayBuffer or ArrayBufferView", input);
    const { units, decode } = ENCODINGS[this.encoding];
    const bytes = this.#held.length > 0 ? concat([this.#held, bytesOf(input)]) : bytesOf(input);
    const end = stream ? wholeLength(bytes, units) : bytes.length;
    this.#held = bytes.slice(end);
    const text = decode(bytes.subarray(0, end), this.fatal);
    if (text === undefined) {
      throw coded(
        new TypeError(`The encoded data was not valid for encoding ${this.encoding}`),
        "ERR_ENCODING_INVALID_ENCODED_DATA",
      );
    }
    const skipsMark = this.#atStart && !this.ignoreBOM && text.startsWith("\ufeff");
    this.#atStart = !stream || (this.#atStart && end === 0);
    return skipsMark ? text.slice(1) : text;
  }
}
