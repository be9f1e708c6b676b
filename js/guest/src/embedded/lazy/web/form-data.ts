import { Blob, File } from "./blob.ts";
import { EntryList, usv } from "./entry-list.ts";

export class FormData extends EntryList<string | File> {
  get [Symbol.toStringTag]() {
    return "FormData";
  }

  protected convert(value: unknown, name?: unknown): string | File {
    if (!(value instanceof Blob)) return usv(value);
    return value instanceof File && name === undefined ? value : new File([value], usv(name ?? "blob"), value);
  }
}
