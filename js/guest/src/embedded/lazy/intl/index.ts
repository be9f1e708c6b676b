import { segment } from "pier:native/text";
import { lackingMembers } from "pier:provided";
import { defineLacking } from "../../kernel.ts";

interface Segment {
  segment: string;
  index: number;
  input: string;
  isWordLike?: boolean;
}

/** Unicode's default boundaries. Unlike Node's, they use no dictionary for scripts that have no spaces. */
class Segmenter {
  readonly #granularity: string;

  constructor(_locales?: unknown, { granularity = "grapheme" } = {}) {
    if (!["grapheme", "word", "sentence"].includes(granularity)) {
      throw new RangeError(`Value ${granularity} out of range for Intl.Segmenter options property granularity`);
    }
    this.#granularity = granularity;
  }

  resolvedOptions() {
    return { locale: "en-US", granularity: this.#granularity };
  }

  segment(text: unknown) {
    const [input, granularity] = [`${text}`, this.#granularity];
    const lengths = segment(input.toWellFormed(), granularity);
    function* segments(): Generator<Segment, undefined> {
      let index = 0;
      for (const length of lengths) {
        const found: Segment = { segment: input.slice(index, index + length), index, input };
        if (granularity === "word") found.isWordLike = /[\p{L}\p{N}]/u.test(found.segment);
        yield found;
        index += length;
      }
    }
    return {
      [Symbol.iterator]: segments,
      containing: (position = 0) =>
        segments().find(({ index, segment }) => position >= index && position < index + segment.length),
    };
  }
}

const namespace = defineLacking({ Segmenter }, "Intl", lackingMembers.Intl);

export { namespace as Intl };
