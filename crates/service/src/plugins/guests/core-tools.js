// A tenant's read, write, edit and bash. They run in a sandboxed guest, so the kernel keeps them to its folder.
import { createCodingTools } from "@earendil-works/pi-coding-agent";

export default (pi) => {
  for (const tool of createCodingTools(process.cwd())) pi.registerTool(tool);
};
