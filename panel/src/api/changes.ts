// Changing things: one-off actions, and forms over documents that have a revision.

import { type UseMutationResult, useMutation, useQueryClient } from "@tanstack/react-query";
import { useState } from "react";
import { hasCode } from "./client";

/** It is pending until all that is on screen has been read again, whether or not it succeeds. */
export function useAction<Input = void, Output = unknown>(
  act: (input: Input) => Promise<Output>,
): UseMutationResult<Output, Error, Input> {
  const client = useQueryClient();
  return useMutation({ mutationFn: (input: Input) => act(input).finally(() => client.invalidateQueries()) });
}

export interface Revised<T> {
  revision: number;
  value: T;
}

export interface Draft<T> {
  value: T;
  isDirty: boolean;
  set(changes: Partial<T>): void;
  discard(): void;
  /** Saves the edits, with any further changes that it is given. */
  saving: UseMutationResult<void, Error, Partial<T>>;
}

/**
 * Keeps only the fields that were edited, on top of `saved`. After a conflict the form therefore shows the other
 * person's changes beside these edits, and the next save is against their revision.
 */
export function useDraft<T>(saved: Revised<T>, put: (document: Revised<T>) => Promise<unknown>): Draft<T> {
  const [edits, setEdits] = useState<{ changes: Partial<T>; revision?: number }>({ changes: {} });
  const client = useQueryClient();
  const value = { ...saved.value, ...edits.changes };
  const saving = useMutation({
    async mutationFn(more: Partial<T>) {
      const document = { revision: edits.revision ?? saved.revision, value: { ...value, ...more } };
      await put(document).finally(() => client.invalidateQueries());
      // What was typed during the save stays.
      setEdits((now) => ({ changes: now === edits ? {} : now.changes }));
    },
    onError(error) {
      if (hasCode(error, "version_conflict")) setEdits(({ changes }) => ({ changes }));
    },
  });
  return {
    value,
    saving,
    isDirty: Object.keys(edits.changes).length > 0,
    set: (changes) =>
      setEdits((now) => ({ changes: { ...now.changes, ...changes }, revision: now.revision ?? saved.revision })),
    discard() {
      setEdits({ changes: {} });
      saving.reset();
    },
  };
}
