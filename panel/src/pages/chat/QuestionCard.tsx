import { Button, Group, Text, Textarea, TextInput } from "@mantine/core";
import { useAction } from "../../api/changes";
import { api } from "../../api/client";
import type { Question } from "../../api/entries";
import { Form } from "../../parts/forms";
import { Failure, Notice } from "../../parts/states";

export function QuestionCard({ run, question }: { run: string; question: Question }) {
  const params = { path: { id: run, question: question.id } };
  const answering = useAction((answer: string | boolean | null) =>
    api.POST("/api/v1/runs/{id}/questions/{question}", { params, body: { answer } }),
  );
  const choice = (label: string, answer: string | boolean | null) => (
    <Button
      key={String(answer)}
      size="xs"
      variant={answer === true ? "filled" : "default"}
      disabled={answering.isPending}
      onClick={() => answering.mutate(answer)}
    >
      {label}
    </Button>
  );
  const field = { name: "answer", "aria-label": question.title };
  return (
    <Notice tone="busy" title={question.title}>
      <Form onSubmit={(fields) => answering.mutate(fields("answer"))}>
        {question.kind === "confirm" && <Text style={{ whiteSpace: "pre-wrap" }}>{question.message}</Text>}
        {question.kind === "input" && <TextInput {...field} placeholder={question.placeholder ?? ""} />}
        {question.kind === "editor" && <Textarea {...field} rows={6} defaultValue={question.prefill ?? ""} />}
        <Failure error={answering.error} />
        <Group gap="xs">
          {question.kind === "confirm" && [choice("Yes", true), choice("No", false)]}
          {question.kind === "select" && [...new Set(question.options)].map((option) => choice(option, option))}
          {(question.kind === "input" || question.kind === "editor") && (
            <Button type="submit" size="xs" disabled={answering.isPending}>
              Answer
            </Button>
          )}
          {question.kind !== "confirm" && choice("Dismiss", null)}
        </Group>
      </Form>
    </Notice>
  );
}
