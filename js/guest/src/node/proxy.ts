// Node's `fetch` ignores the proxy variables unless it is told of them. Pi tells it.

type Variables = Record<string, string | undefined>;
/** Only some of the Nodes that Pier runs on have this. */
type Proxying = { setGlobalProxyFromEnv?(variables: Variables): unknown };

/** Loopback stays direct, as for Pier's own requests, and so do `node:http` and `node:https`, as in Pi. */
export function obeyProxyVariables(env: Variables): void {
  const variable = (name: string) => env[name] || env[name.toUpperCase()];
  const [http_proxy, https_proxy] = [variable("http_proxy"), variable("https_proxy")].map(withScheme);
  if (!(http_proxy || https_proxy) || variable("no_proxy") === "*" || !process.getBuiltinModule) return;

  const [http, https] = [process.getBuiltinModule("node:http"), process.getBuiltinModule("node:https")];
  const agents = [http.globalAgent, https.globalAgent] as const;
  const no_proxy = `localhost,127.0.0.1,[::1],${variable("no_proxy") ?? ""}`;
  try {
    (http as Proxying).setGlobalProxyFromEnv?.({ http_proxy, https_proxy, no_proxy });
  } catch {
    // Node's error quotes the URL, which may hold a password.
    const cause = new Error("the proxy variable does not hold a URL that Node can use");
    globalThis.fetch = () => Promise.reject(new TypeError(`fetch failed: ${cause.message}`, { cause }));
  }
  [http.globalAgent, https.globalAgent] = agents;
}

function withScheme(proxy?: string): string | undefined {
  return proxy && !proxy.includes("://") ? `http://${proxy}` : proxy;
}
