import { Button, Group, Modal, Stack, Text } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import type { ReactNode } from "react";
import { type Draft, useAction } from "../api/changes";
import { hasCode } from "../api/client";
import { Failure, Notice } from "./states";

export function Form({ onSubmit, children }: { onSubmit(fields: Fields): void; children: ReactNode }) {
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        // A dialog's form may lie within another in React's tree.
        event.stopPropagation();
        const data = new FormData(event.currentTarget);
        onSubmit((name) => String(data.get(name) ?? ""));
      }}
    >
      <Stack>{children}</Stack>
    </form>
  );
}

/** The value of the input with this `name`. */
export type Fields = (name: string) => string;

interface DraftFormProps<T> {
  draft: Draft<T>;
  /** With a label, it can be sent unchanged. */
  label?: string;
  /** What saving does besides. */
  note?: string;
  children: ReactNode;
}

export function DraftForm<T>({ draft: { saving, isDirty, discard }, label, note, children }: DraftFormProps<T>) {
  return (
    <Form onSubmit={() => saving.mutate({})}>
      {children}
      {hasCode(saving.error, "version_conflict") ? (
        <Notice tone="warn" title="Someone else saved first">
          Nothing was saved. Your edits are still here, and the other fields now show the newer values. Look them over,
          then save again.
        </Notice>
      ) : (
        <Failure error={saving.error} />
      )}
      <Group gap="sm">
        <Button type="submit" loading={saving.isPending} disabled={!isDirty && !label}>
          {label ?? "Save"}
        </Button>
        {isDirty && !label && (
          <Button variant="default" onClick={discard}>
            Discard
          </Button>
        )}
        <Text c="dimmed" role="status">
          {isDirty ? note : saving.isSuccess && "Saved."}
        </Text>
      </Group>
    </Form>
  );
}

export interface Question {
  title: string;
  /** On the button that does it. */
  verb: string;
  danger?: boolean;
  act(fields: Fields): Promise<unknown>;
  children: ReactNode;
}

/** A form in a dialog, which closes once `act` has succeeded. */
export function Dialog({ opened, close, ...question }: Question & { opened: boolean; close(): void }) {
  const { title, verb, danger, act, children } = question;
  const action = useAction((fields: Fields) => act(fields).then(close));
  return (
    <Modal opened={opened} onClose={close} onExitTransitionEnd={action.reset} title={title}>
      <Form onSubmit={action.mutate}>
        {children}
        <Failure error={action.error} />
        <Group justify="end" gap="sm">
          <Button variant="default" onClick={close}>
            Cancel
          </Button>
          <Button type="submit" color={danger ? "red.9" : undefined} loading={action.isPending}>
            {verb}
          </Button>
        </Group>
      </Form>
    </Modal>
  );
}

/** A button that opens a `Dialog`. One that is `small` suits a table's row, and is named by the dialog's title. */
export function DialogButton({ label, small, ...question }: Question & { label: string; small?: boolean }) {
  const [opened, { open, close }] = useDisclosure();
  return (
    <>
      <Button
        onClick={open}
        variant={small || question.danger ? "default" : "filled"}
        size={small ? "compact-sm" : "sm"}
        c={question.danger ? "var(--bad)" : undefined}
        aria-label={small ? question.title : undefined}
      >
        {label}
      </Button>
      <Dialog {...question} opened={opened} close={close} />
    </>
  );
}
