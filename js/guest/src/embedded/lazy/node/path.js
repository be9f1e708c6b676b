import { win32 as windows } from "path-unified";
import { builtin } from "../../kernel.ts";

export {
  basename,
  delimiter,
  dirname,
  extname,
  format,
  isAbsolute,
  join,
  normalize,
  parse,
  relative,
  resolve,
  sep,
  toNamespacedPath,
} from "path-unified/posix";

export const posix = builtin("path");
export const win32 = { ...windows, posix };
win32.win32 = win32;
