// A few packages from Pi's catalog, as they were on the day below. Listing one says nothing of its safety.

export const LISTED_ON = "1 January 2027";

export const PACKAGES = [
  {
    name: "pi-web-access",
    version: "0.48.0",
    about: "Searches the web through many providers, and reads pages, PDFs and repositories.",
    repository: "https://github.com/nicobailon/pi-web-access",
  },
  {
    name: "pi-mcp-adapter",
    version: "2.36.0",
    about: "Gives the agent the tools of Model Context Protocol servers.",
    repository: "https://github.com/nicobailon/pi-mcp-adapter",
  },
  {
    name: "pi-subagents",
    version: "0.88.1",
    about: "Hands tasks to further agents, one at a time or in scripted workflows.",
    repository: "https://github.com/nicobailon/pi-subagents",
  },
  {
    name: "@aliou/pi-processes",
    version: "0.12.0",
    about: "Starts background processes, and follows their logs.",
    repository: "https://github.com/aliou/pi-processes",
  },
  {
    name: "pi-prompt-template-model",
    version: "0.12.2",
    about: "Lets a prompt template choose the model that answers it.",
    repository: "https://github.com/nicobailon/pi-prompt-template-model",
  },
  {
    name: "pi-mermaid",
    version: "0.3.0",
    about: "Draws Mermaid diagrams as text.",
    repository: "https://github.com/Gurpartap/pi-mermaid",
  },
];
