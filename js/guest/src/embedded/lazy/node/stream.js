// npm's `readable-stream` is Node's module, without the bridges to web streams.

import Stream from "readable-stream/lib/stream.js";

const { Readable, Writable } = Stream;

Stream.setDefaultHighWaterMark(false, 64 * 1024);

Readable.fromWeb = (stream, options) => {
  const reader = stream.getReader();
  return new Readable({
    ...options,
    read() {
      reader.read().then(
        ({ done, value }) => this.push(done ? null : value),
        (error) => this.destroy(error),
      );
    },
    destroy(error, callback) {
      const done = () => callback(error);
      reader.cancel(error).then(done, done);
    },
  });
};

Readable.toWeb = (readable) => ReadableStream.from(readable);

Writable.fromWeb = (stream, options) => {
  const writer = stream.getWriter();
  const report = (promise, callback) => void promise.then(() => callback(), callback);
  return new Writable({
    ...options,
    write: (chunk, _, callback) => report(writer.write(chunk), callback),
    final: (callback) => report(writer.close(), callback),
    destroy: (error, callback) => report(writer.abort(error), () => callback(error)),
  });
};

Writable.toWeb = (writable) =>
  new WritableStream({
    start: (controller) => void writable.on("error", (error) => controller.error(error)),
    write: (chunk) =>
      new Promise((resolve, reject) => writable.write(chunk, (error) => (error ? reject(error) : resolve()))),
    close: () => Stream.promises.finished(writable.end(), { readable: false }),
    abort: (reason) => void writable.destroy(reason),
  });

export default Stream;
