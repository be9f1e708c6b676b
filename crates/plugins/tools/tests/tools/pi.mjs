// Runs the cases in a JSON file through Pi's own tools in the current folder, and prints what came of each.
import { readFileSync, writeFileSync } from "node:fs";
import { validateToolArguments } from "@earendil-works/pi-ai/utils/validation";
import { createCodingTools, createFindTool, createGrepTool, createLsTool } from "@earendil-works/pi-coding-agent";

const tools = [createCodingTools, createGrepTool, createFindTool, createLsTool].flatMap((make) => make(process.cwd()));

async function call(name, given) {
  const tool = tools.find((tool) => tool.name === name);
  try {
    const args = validateToolArguments(tool, { name, arguments: tool.prepareArguments?.(given) ?? given });
    return await tool.execute("call", args);
  } catch (error) {
    return { content: [{ type: "text", text: error.message }], details: {}, isError: true };
  }
}

const outcomes = [];
for (const { file, content, tool, args } of JSON.parse(readFileSync(process.argv[2], "utf8"))) {
  writeFileSync(file, content);
  outcomes.push({ result: await call(tool, args), content: readFileSync(file, "utf8") });
}
console.log(JSON.stringify({ tools: tools.map(({ name, parameters }) => ({ name, parameters })), outcomes }));
