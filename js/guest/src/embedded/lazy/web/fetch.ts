import { createFetch } from "../../../runtime/fetch.ts";
import { host } from "../../kernel.ts";

export const fetch = createFetch(host.peer);
