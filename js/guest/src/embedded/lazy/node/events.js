// npm's `events` is Node's class. The helpers here are those that Node has gained since.

import EventEmitter from "events/events.js";
import { abortError } from "./errors.ts";

const isEmitter = (source) => typeof source.on === "function";

/** Gives the function that stops listening. */
function listen(source, name, listener) {
  source[isEmitter(source) ? "on" : "addEventListener"](name, listener);
  return () => source[isEmitter(source) ? "removeListener" : "removeEventListener"](name, listener);
}

/** Hears `name` until the source fails or the signal aborts. Gives the function that stops listening. */
function subscribe(source, name, signal, hear, fail) {
  if (signal?.aborted) throw abortError(signal);
  const stops = [listen(source, name, (...args) => hear(args))];
  if (name !== "error" && isEmitter(source)) stops.push(listen(source, "error", fail));
  if (signal) stops.push(listen(signal, "abort", () => fail(abortError(signal))));
  return () => {
    for (const stop of stops) stop();
  };
}

function once(source, name, { signal } = {}) {
  return new Promise((resolve, reject) => {
    const settle = (how) => (outcome) => {
      stop();
      how(outcome);
    };
    const stop = subscribe(source, name, signal, settle(resolve), settle(reject));
  });
}

function on(source, name, { signal, close = [] } = {}) {
  let heard = [];
  let end;
  let wake = () => {};
  const hear = (args) => {
    heard.push(args);
    wake();
  };
  const finish = (outcome) => {
    end ??= outcome;
    for (const stop of stops) stop();
    wake();
  };
  const stops = [
    subscribe(source, name, signal, hear, (error) => finish({ error })),
    ...close.map((event) => listen(source, event, () => finish({}))),
  ];
  async function* deliver() {
    while (heard.length > 0 || !end) {
      if (heard.length === 0) await new Promise((resolve) => (wake = resolve));
      const batch = heard;
      heard = [];
      yield* batch;
    }
    if ("error" in end) throw end.error;
  }
  const iterator = deliver();
  const leave = iterator.return.bind(iterator);
  iterator.return = (value) => {
    finish({});
    return leave(value);
  };
  return iterator;
}

function addAbortListener(signal, listener) {
  if (signal.aborted) queueMicrotask(() => listener());
  return { [Symbol.dispose]: listen(signal, "abort", listener) };
}

function setMaxListeners(limit, ...targets) {
  if (targets.length === 0) EventEmitter.defaultMaxListeners = limit;
  // An EventTarget has no limit here.
  for (const target of targets) target.setMaxListeners?.(limit);
}

export default Object.assign(EventEmitter, {
  captureRejectionSymbol: Symbol.for("nodejs.rejection"),
  usingDomains: false,
  once,
  on,
  addAbortListener,
  setMaxListeners,
  getMaxListeners: (source) => source.getMaxListeners?.() ?? 0,
  getEventListeners: (source, name) => source[isEmitter(source) ? "listeners" : Symbol.for("pier.listeners")](name),
});
