// Everything that the stand-in remembers, apart from what is in its git repositories.

import { generateKeyPairSync } from "node:crypto";
import { type Json, Refusal } from "../stand-in/server.ts";

export type Permissions = Record<string, string>;

export interface User {
  id: number;
  login: string;
  type: "User" | "Bot" | "Organization";
}

export interface Repository {
  id: number;
  fullName: string;
  defaultBranch: string;
  private: boolean;
  hasIssues: boolean;
  /** Whether the installation includes it. */
  granted: boolean;
  gitDir: string;
  /** By user id. */
  collaborators: Map<number, string>;
  /** Pull requests too, which share their numbers. */
  issues: Issue[];
  comments: Comment[];
  reviews: Review[];
}

export interface Post {
  id: number;
  user: User;
  body: string | null;
  createdAt: string;
  updatedAt: string;
}

export interface Issue extends Post {
  number: number;
  title: string;
  state: "open" | "closed";
  pull?: Pull;
}

export interface Pull {
  /** In a fork's case, the branch is in this repository all the same, and only the replies say otherwise. */
  head: string;
  base: string;
  draft: boolean;
  merged: boolean;
  fork: boolean;
}

export interface Comment extends Post {
  number: number;
  /** Set for a comment on a pull request's diff. */
  anchor?: { path: string; line?: number; side: string; commit: string; review?: number; replyTo?: number };
}

export interface Review extends Post {
  number: number;
  commit: string;
  state: string;
}

export const DEFAULT_REPOSITORY = "acme/widgets";
export const site = { url: "" };
export const repositories: Repository[] = [];
const users: User[] = [];
let lastId = 1000;

export const app = {
  id: 7,
  slug: "pier-test",
  clientId: "Iv23liStandIn0000001",
  clientSecret: "c1ient5ecret0f7he57and1n0000000000000001",
  webhookSecret: "webh00k5ecret0f7he57and1n000000000000001" as string | null,
  callbackUrls: [] as string[],
  setupUrl: undefined as string | undefined,
  events: ["pull_request", "issue_comment", "pull_request_review_comment"],
  permissions: { contents: "write", issues: "write", pull_requests: "write", metadata: "read" } as Permissions,
  ...generateKeyPairSync("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs1", format: "pem" },
  }),
};

export const owner = userNamed("acme", "Organization");
export const installation = { id: 1, suspended: false, removed: false, permissions: app.permissions };

export function findUser(login: string): User | undefined {
  return users.find((user) => user.login.toLowerCase() === login.toLowerCase());
}

/** Creates one that is new. */
export function userNamed(login: string, type: User["type"] = login.endsWith("[bot]") ? "Bot" : "User"): User {
  const user = findUser(login) ?? { id: ++lastId, login, type };
  if (!users.includes(user)) users.push(user);
  return user;
}

export function bot(): User {
  return userNamed(`${app.slug}[bot]`);
}

export function findRepository(name: string): Repository | undefined {
  return repositories.find((it) => it.fullName.toLowerCase() === name.toLowerCase());
}

/** The one that a control's arguments name. */
export function chosen({ repo = DEFAULT_REPOSITORY }: Json): Repository {
  return found(findRepository(repo));
}

export function now(): string {
  return new Date().toISOString().replace(/\.\d+/, "");
}

export function newPost(user: User, body: string | null | undefined): Post {
  if ((body?.length ?? 0) > 65536) invalid("body is too long (maximum is 65536 characters)");
  return { id: ++lastId, user, body: body ?? null, createdAt: now(), updatedAt: now() };
}

export function errorReply(status: number, message: string, errors?: unknown[]) {
  return { status, json: { message, errors, documentation_url: "https://docs.github.com/rest", status: `${status}` } };
}

export function refuse(status: number, message: string, errors?: unknown[]): never {
  throw new Refusal(errorReply(status, message, errors));
}

export function invalid(message: string): never {
  refuse(422, "Validation Failed", [{ code: "custom", message }]);
}

export function found<T>(value: T | undefined): T {
  return value ?? refuse(404, "Not Found");
}
