// Executions and grants in plain words.

export const EXECUTIONS = [
  {
    value: "read-only",
    label: "Read-only",
    about: "Adds tools and watches runs. It can read, and fetch from, only what you grant, and changes nothing.",
  },
  {
    value: "sandboxed",
    label: "Sandboxed",
    about:
      "Has all of Pi's API, and can ask people questions. It writes files or starts programs only if you grant it.",
  },
  {
    value: "trusted",
    label: "Trusted",
    about: "Not confined. It can do all that Pier's own user can, in every workspace.",
  },
];

/** `undefined` if it is no grant. The server has the last word. */
export function explain(grant: string, execution: string): string | undefined {
  if (grant === "exec") return "Start programs, which are confined as it is";
  if (grant === "sockets") return "Connect to any address, private ones too";
  if (grant === "providers") return "Add model providers, call models and see their keys";
  const [, kind, value] = /^(read|write|net|env)=(.+)$/.exec(grant) ?? [];
  const reach = execution === "read-only" ? "Fetch from" : "Send anything to";
  switch (kind) {
    case "read":
      return `Read ${value} and all below it`;
    case "write":
      return `Read, change and delete ${value} and all below it`;
    case "env":
      return `See the value of Pier's variable ${value}`;
    case "net":
      return `${reach} ${value === "*" ? "any public host" : value}`;
  }
}
