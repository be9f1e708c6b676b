import { decodeUtf8 } from "pier:native/text";
import { bytesOf } from "./encodings.ts";

export { Blob, File } from "../../web/blob.ts";
export { Buffer } from "./buffer.ts";

export const { atob, btoa } = globalThis;
export const kMaxLength = 2 ** 31 - 1;
export const kStringMaxLength = 2 ** 30 - 1;
export const constants = { MAX_LENGTH: kMaxLength, MAX_STRING_LENGTH: kStringMaxLength };

export const isUtf8 = (source: ArrayBuffer | ArrayBufferView) => decodeUtf8(bytesOf(source), true) !== undefined;
export const isAscii = (source: ArrayBuffer | ArrayBufferView) => bytesOf(source).every((byte) => byte < 0x80);
