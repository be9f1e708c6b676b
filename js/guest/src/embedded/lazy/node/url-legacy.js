import { format as formatParts } from "unenv/node/url";

export { domainToUnicode, parse, resolve, resolveObject, Url, urlToHttpOptions } from "unenv/node/url";

export function format(url, { auth = true, fragment = true, search = true } = {}) {
  if (!(url instanceof URL)) return formatParts(url);
  const left = {
    ...(!auth && { username: "", password: "" }),
    ...(!fragment && { hash: "" }),
    ...(!search && { search: "" }),
  };
  return Object.assign(new URL(url), left).href;
}
