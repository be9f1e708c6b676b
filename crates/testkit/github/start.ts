import { startStandIn } from "../stand-in/start.ts";

interface About {
  webUrl: string;
  apiUrl: string;
  /** All that an operator enters to set the App up by hand. */
  app: Record<"webUrl" | "apiUrl" | "clientId" | "privateKey" | "clientSecret" | "webhookSecret", string>;
}

export const startGithub = () => startStandIn<About>("github");
