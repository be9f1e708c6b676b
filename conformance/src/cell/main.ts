// Runs inside a cell: reads a job from standard input, and prints its recording.

import { once } from "node:events";
import { text } from "node:stream/consumers";
import { describe, launch } from "./hosts.ts";
import { startModel } from "./model.ts";
import type { Job, Launch, Recording } from "./protocol.ts";
import { changesSince, createWorkspace, gitState, snapshot } from "./workspace.ts";

const job: Job = JSON.parse(await text(process.stdin));
const { server, requests, runaway } = startModel(job.scenario);
await once(server, "listening");
createWorkspace(job.scenario);
const before = snapshot();

const launches: Launch[] = job.scenario ? [] : [await describe(job)];
for (const prompts of job.scenario?.launches ?? []) launches.push(await launch(job, prompts, runaway));

const recording: Recording = { launches, requests, files: changesSince(before), git: gitState() };
process.stdout.write(JSON.stringify(recording), () => process.exit(0));
