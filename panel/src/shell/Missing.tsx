import { Button } from "@mantine/core";
import { Compass } from "lucide-react";
import { Link } from "wouter";
import { Page } from "../parts/Page";
import { Empty } from "../parts/states";

export const HOME = (
  <Button component={Link} href="/chat" variant="default">
    Go to Chat
  </Button>
);

export function Missing() {
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="There is nothing at this address" action={HOME}>
        It may have been removed, or belong to another workspace.
      </Empty>
    </Page>
  );
}
