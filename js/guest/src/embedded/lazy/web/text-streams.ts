export class TextEncoderStream extends TransformStream<string, Uint8Array> {
  readonly encoding = "utf-8";

  constructor() {
    const encoder = new TextEncoder();
    // The first half of a surrogate pair, if a piece ended in one.
    let held = "";
    super({
      transform(piece, output) {
        const text = held + piece;
        held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
        if (text !== held) output.enqueue(encoder.encode(held ? text.slice(0, -1) : text));
      },
      flush: (output) => void (held && output.enqueue(encoder.encode(held))),
    });
  }
}

export class TextDecoderStream extends TransformStream<Uint8Array, string> {
  readonly encoding: string;

  constructor(...args: ConstructorParameters<typeof TextDecoder>) {
    const decoder = new TextDecoder(...args);
    const pass = (text: string, output: { enqueue(text: string): void }) => void (text && output.enqueue(text));
    super({
      transform: (piece, output) => pass(decoder.decode(piece, { stream: true }), output),
      flush: (output) => pass(decoder.decode(), output),
    });
    this.encoding = decoder.encoding;
  }
}
