// The typed client of the API, and the credentials that it sends.

import createFetchClient from "openapi-fetch";
import createQueryClient from "openapi-react-query";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];

export class ApiError extends Error {
  readonly status: number;
  readonly code: string;

  constructor(status: number, code: string, message: string) {
    super(message);
    this.status = status;
    this.code = code;
  }
}

export const hasCode = (error: unknown, code: string): boolean => error instanceof ApiError && error.code === code;

/** An operator has a cookie, a `csrfToken` and a `workspace`. A member has a `token`. */
export const credentials: { token?: string; csrfToken?: string; workspace?: string } = {};

export const api = createFetchClient<paths>();

api.use({
  onRequest({ request: { headers } }) {
    const { token, csrfToken, workspace } = credentials;
    if (token && !headers.has("authorization")) headers.set("authorization", `Bearer ${token}`);
    if (csrfToken) headers.set("x-csrf-token", csrfToken);
    if (workspace) headers.set("x-pier-workspace", workspace);
  },
  async onResponse({ response }) {
    if (response.ok) return;
    // A proxy's refusal is not JSON.
    const body: Partial<Schemas["ErrorBody"]> = await response.json().catch(() => ({}));
    const { code = "unreachable", message = `the server answered with status ${response.status}` } = body.error ?? {};
    throw new ApiError(response.status, code, message);
  },
  onError({ request }) {
    if (!request.signal.aborted) return new ApiError(0, "unreachable", "Pier cannot be reached. Is it still running?");
  },
});

export const queries = createQueryClient(api);

/** Every refusal has been thrown by now, so there is a body. */
export async function bodyOf<T>(reply: Promise<{ data?: T }>): Promise<T> {
  return (await reply).data as T;
}

/** For `useInfiniteQuery` on a list that has `next`. */
export const PAGED = {
  pageParamName: "before",
  initialPageParam: null,
  getNextPageParam: (page: { next?: string | null }) => page.next,
};
