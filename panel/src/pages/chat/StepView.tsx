import { Text } from "@mantine/core";
import { type Step, textOf } from "../../api/entries";
import type { LiveRun } from "../../api/stream";
import { sentence } from "../../format";
import { Fold, Plain } from "../../parts/Fold";
import { Markdown } from "../../parts/Markdown";
import { Notice, Status } from "../../parts/states";

export function StepView({ step, live }: { step: Step; live: LiveRun }) {
  switch (step.kind) {
    case "prompt":
      return <div className="prompt">{step.text}</div>;
    case "note":
      return (
        <Notice tone="neutral" title={step.title}>
          <Markdown text={step.text} />
        </Notice>
      );
    case "reply":
      return (
        <>
          <Answer text={step.text} thinking={step.thinking} />
          {step.reply.errorMessage && (
            <Text size="xs" c="dimmed" className="wrap">
              This reply broke off. {sentence(step.reply.errorMessage)}
            </Text>
          )}
        </>
      );
    case "tool":
      return <Tool step={step} output={live.output[step.call.id]} />;
  }
}

export function Answer({ text, thinking }: { text: string; thinking: string }) {
  return (
    <>
      {thinking && (
        <Fold summary="Thinking">
          <Plain text={thinking} />
        </Fold>
      )}
      {text && <Markdown text={text} />}
    </>
  );
}

function Tool({ step: { call, result }, output }: { step: Extract<Step, { kind: "tool" }>; output?: string }) {
  const shown = result ? textOf(result.content) : output;
  const summary = (
    <>
      <span className="mono">{call.name}</span>
      <Text span size="xs" c="dimmed" truncate flex={1}>
        {shown?.slice(0, 200)}
      </Text>
      {!result && <Status tone="busy">Running</Status>}
      {result && <Status tone={result.isError ? "bad" : "good"}>{result.isError ? "Failed" : "Done"}</Status>}
    </>
  );
  return (
    <Fold summary={summary}>
      <Text size="xs" c="dimmed">
        Arguments
      </Text>
      <Plain text={JSON.stringify(call.arguments, null, 2)} />
      {shown && (
        <>
          <Text size="xs" c="dimmed">
            Result
          </Text>
          <Plain text={shown} />
        </>
      )}
    </Fold>
  );
}
