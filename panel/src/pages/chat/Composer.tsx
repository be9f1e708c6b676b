import { ActionIcon, Group, Textarea } from "@mantine/core";
import { ArrowUp, Square } from "lucide-react";
import { useState } from "react";
import { useAction } from "../../api/changes";
import { Form } from "../../parts/forms";
import { Failure } from "../../parts/states";

interface Props {
  send(prompt: string): Promise<unknown>;
  /** Given while a run is under way. */
  stop?(): Promise<unknown>;
}

export function Composer({ send, stop }: Props) {
  const [text, setText] = useState("");
  // The text stays until the server has it, and so does whatever was typed meanwhile.
  const sending = useAction(async (prompt: string) => {
    await send(prompt);
    setText((now) => (now.startsWith(prompt) ? now.slice(prompt.length) : now));
  });
  const stopping = useAction(async () => stop?.());
  const submit = () => text.trim() && !sending.isPending && sending.mutate(text);
  return (
    <div className="chat-column">
      <Form onSubmit={submit}>
        <Failure error={sending.error ?? stopping.error} />
        <Group gap="xs" align="end" wrap="nowrap">
          <Textarea
            aria-label="Message"
            placeholder={stop ? "Add to what it is doing" : "Message the agent"}
            flex={1}
            size="md"
            autosize
            maxRows={8}
            value={text}
            onChange={(event) => setText(event.target.value)}
            onKeyDown={(event) => {
              if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
              event.preventDefault();
              submit();
            }}
          />
          {stop && (
            <ActionIcon aria-label="Stop" size="input-md" variant="default" onClick={() => stopping.mutate()}>
              <Square size={14} fill="currentColor" />
            </ActionIcon>
          )}
          <ActionIcon type="submit" aria-label="Send" size="input-md" loading={sending.isPending}>
            <ArrowUp size={18} />
          </ActionIcon>
        </Group>
      </Form>
    </div>
  );
}
