// What all of Cloudflare's v4 operations share: the envelope, its errors and its pages.

import type { PaginationInfo, ResponseInfo } from "cloudflare/resources/shared";
import { Refusal, type Reply } from "../stand-in/server.ts";
import type { State } from "./state.ts";

export interface Call {
  state: State;
  params: Record<string, string>;
  query: URLSearchParams;
  body: unknown;
}

export interface Operation {
  /** A method and a path below `/client/v4`, with `:name` for each parameter. */
  route: string;
  /** The scope that a token must have. */
  needs: string;
  run(call: Call): Reply;
}

/** By the official client's name for each. */
export type Operations = Record<string, Operation>;

export function failure(status: number, code: number, message: string): Reply {
  const errors: ResponseInfo[] = [{ code, message }];
  return { status, json: { success: false, errors, messages: [], result: null } };
}

export const refusal = (...fault: Parameters<typeof failure>): Refusal => new Refusal(failure(...fault));

export function success<T>(result: T, more?: object): Reply {
  return { status: 200, json: { success: true, errors: [], messages: [], result, ...more } };
}

export function paged<T>(items: T[], query: URLSearchParams, sizes: { usual: number; most: number }): Reply {
  const [page, per_page] = [Number(query.get("page") ?? 1), Number(query.get("per_page") ?? sizes.usual)];
  if (![page, per_page].every((it) => Number.isInteger(it) && it >= 1) || per_page > sizes.most) {
    throw refusal(400, 8000024, "Invalid list options provided. Review the `page` or `per_page` parameter.");
  }
  const result = items.slice((page - 1) * per_page, page * per_page);
  const info: PaginationInfo = { page, per_page, count: result.length, total_count: items.length };
  return success(result, { result_info: { ...info, total_pages: Math.ceil(items.length / per_page) } });
}

/** Stricter than Cloudflare, which ignores some: a name that the official client lacks is a mistake. */
export function onlyKnown<T>(names: Iterable<string>, known: (keyof T & string)[]): void {
  const unknown = [...names].find((name) => !(known as string[]).includes(name.split(".")[0] ?? ""));
  if (unknown) throw refusal(400, 9207, `Request is invalid: ${unknown}`);
}

export function objectOf(body: unknown): object {
  if (typeof body !== "object" || !body) throw refusal(400, 9207, "Request body is invalid.");
  return body;
}
