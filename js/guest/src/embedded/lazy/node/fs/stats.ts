import { constants } from "./constants.ts";

const COUNTS = ["dev", "mode", "nlink", "uid", "gid", "rdev", "blksize", "ino", "size", "blocks"];
const TIMES = ["atime", "mtime", "ctime", "birthtime"];

const TYPE_TESTS = {
  isFile: constants.S_IFREG,
  isDirectory: constants.S_IFDIR,
  isSymbolicLink: constants.S_IFLNK,
  isBlockDevice: constants.S_IFBLK,
  isCharacterDevice: constants.S_IFCHR,
  isFIFO: constants.S_IFIFO,
  isSocket: constants.S_IFSOCK,
};

class Typed {
  declare isDirectory: () => boolean;
  declare isSymbolicLink: () => boolean;
  readonly #type: number;

  static {
    for (const [name, type] of Object.entries(TYPE_TESTS)) {
      function value(this: Typed) {
        return this.#type === type;
      }
      Object.defineProperty(Typed.prototype, name, { value, writable: true, configurable: true });
    }
  }

  constructor(mode: number) {
    this.#type = mode & constants.S_IFMT;
  }
}

export class Dirent extends Typed {
  name: string | Buffer;
  parentPath: string;

  constructor(name: string | Buffer, mode: number, parentPath: string) {
    super(mode);
    this.name = name;
    this.parentPath = parentPath;
  }
}

export class Stats extends Typed {
  declare dev: number;
  declare ino: number;
  declare mode: number;
  declare size: number;
  declare atimeMs: number;
  declare mtimeMs: number;
  declare ctimeMs: number;

  /** `fields` are as the natives give them. Those that are missing are zero. */
  constructor(fields: number[], bigint = false) {
    super(fields[1] ?? 0);
    const values = this as unknown as Record<string, number | bigint>;
    COUNTS.forEach((name, index) => {
      values[name] = bigint ? BigInt(fields[index] ?? 0) : (fields[index] ?? 0);
    });
    TIMES.forEach((name, index) => {
      const [seconds = 0, nanoseconds = 0] = fields.slice(COUNTS.length + 2 * index);
      const exact = bigint ? BigInt(seconds) * 1_000_000_000n + BigInt(nanoseconds) : 0n;
      values[`${name}Ms`] = bigint ? exact / 1_000_000n : seconds * 1e3 + nanoseconds / 1e6;
      if (bigint) values[`${name}Ns`] = exact;
    });
  }
}

for (const name of TIMES) {
  Object.defineProperty(Stats.prototype, name, {
    enumerable: true,
    get() {
      this[name] = new Date(Math.round(Number(this[`${name}Ms`])));
      return this[name];
    },
    set(value) {
      Object.defineProperty(this, name, { value, enumerable: true, writable: true, configurable: true });
    },
  });
}
