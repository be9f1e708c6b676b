import type { Transform } from "node:stream";
import { type HashState, startHash } from "pier:native/crypto";
import { unsupported } from "../../../runtime/errors.ts";
import { bytesOf, concat, dataOf, decode, findEncoding } from "./buffer/encodings.ts";
import { coded, validateString } from "./errors.ts";

/** What OpenSSL has besides. */
const LACKING = /^(sha224|sha512.2\d\d|sha3\d{3}|shake\d+|blake2\w+|ripemd\d*|rmd160|sm3)$/;

class Hash {
  #state?: HashState;
  readonly #finish: (digest: Uint8Array) => Uint8Array;

  constructor(state: HashState, finish = (digest: Uint8Array) => digest) {
    this.#state = state;
    this.#finish = finish;
  }

  update(data: unknown, encoding?: string): this {
    this.#open().update(dataOf(data, findEncoding(encoding)));
    return this;
  }

  copy(): Hash {
    return new Hash(this.#open().copy(), this.#finish);
  }

  digest(encoding?: string): Buffer | string {
    const digest = this.#finish(this.#open().digest());
    this.#state = undefined;
    return findEncoding(encoding) ? decode(digest, encoding) : Buffer.from(digest);
  }

  #open(): HashState {
    if (!this.#state) throw coded(new Error("Digest already called"), "ERR_CRYPTO_HASH_FINALIZED");
    return this.#state;
  }
}

const streams = new WeakMap<Hash, Transform>();

/** A hash is also a stream, but only one that is used as such pays for the module. */
function streamMember(_: object, name: string, hash: Hash): unknown {
  if (name in Object.prototype || name === "then" || typeof name === "symbol") return Reflect.get({}, name);
  const { Transform } = process.getBuiltinModule("node:stream");
  const stream =
    streams.get(hash) ??
    new Transform({
      transform: (piece, _, done) => done(void hash.update(piece)),
      flush: (done) => done(null, hash.copy().digest()),
    });
  streams.set(hash, stream);
  const member = Reflect.get(stream, name);
  return typeof member === "function" ? member.bind(stream) : member;
}
Object.setPrototypeOf(Hash.prototype, new Proxy({}, { get: streamMember }));

function start(algorithm: string): HashState {
  validateString(algorithm, "algorithm");
  const name = algorithm.toLowerCase().replace(/^rsa-|-/g, "");
  const state = startHash(name);
  if (state) return state;
  throw LACKING.test(name)
    ? unsupported(`the hash ${algorithm} on the embedded engine`)
    : new Error("Digest method not supported");
}

export const createHash = (algorithm: string) => new Hash(start(algorithm));

export const hash = (algorithm: string, data: unknown, encoding = "hex") =>
  createHash(algorithm).update(data).digest(encoding);

/** RFC 2104. */
export function createHmac(algorithm: string, key: unknown): Hash {
  const digestOf = (bytes: Uint8Array) => createHash(algorithm).update(bytes).digest() as Buffer;
  const blockSize = /384|512/.test(algorithm) ? 128 : 64;
  const secret = key instanceof ArrayBuffer ? bytesOf(key) : dataOf(key, undefined, "key");
  const block = concat([secret.length > blockSize ? digestOf(secret) : secret], blockSize);
  const padded = (pad: number) => block.map((byte) => byte ^ pad);
  return new Hash(start(algorithm), (inner) => digestOf(concat([padded(0x5c), inner]))).update(padded(0x36));
}

export function timingSafeEqual(first: ArrayBufferView | ArrayBuffer, second: ArrayBufferView | ArrayBuffer): boolean {
  const [one, other] = [bytesOf(first), bytesOf(second)];
  if (typeof first !== "object" || typeof second !== "object") {
    const message = `The "buf${typeof first === "object" ? 2 : 1}" argument must be an instance of ArrayBuffer, Buffer, TypedArray, or DataView.`;
    throw coded(new TypeError(message), "ERR_INVALID_ARG_TYPE");
  }
  if (one.length !== other.length) {
    throw coded(new RangeError("Input buffers must have the same byte length"), "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH");
  }
  return one.reduce((difference, byte, index) => difference | (byte ^ (other[index] as number)), 0) === 0;
}
