import { Button, Stack } from "@mantine/core";
import { ChevronRight } from "lucide-react";
import { type ReactNode, useState } from "react";
import { count } from "../format";

/** In characters. */
const PREVIEW = 4000;

/** Its children are made only once it is opened. */
export function Fold({ summary, children }: { summary: ReactNode; children: ReactNode }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details className="fold" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <ChevronRight size={15} />
        {summary}
      </summary>
      {isOpen && (
        <Stack gap="xs" p="sm" pt={4}>
          {children}
        </Stack>
      )}
    </details>
  );
}

export function Plain({ text }: { text: string }) {
  const [isWhole, setWhole] = useState(false);
  const isCut = !isWhole && text.length > PREVIEW;
  return (
    <>
      <pre className="plain mono">{isCut ? `${text.slice(0, PREVIEW)}…` : text}</pre>
      {isCut && (
        <Button variant="default" size="compact-sm" w="fit-content" onClick={() => setWhole(true)}>
          Show all {count(text.length)} characters
        </Button>
      )}
    </>
  );
}
