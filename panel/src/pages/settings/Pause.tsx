import { Text } from "@mantine/core";
import { DialogButton } from "../../parts/forms";
import { Section } from "../../parts/Page";

export function Pause({
  what,
  paused,
  set,
}: {
  what: string;
  paused: boolean;
  set(paused: boolean): Promise<unknown>;
}) {
  const verb = paused ? "Resume" : "Pause";
  return (
    <Section
      title={`${verb} ${what}`}
      about={paused ? "Paused: no run starts." : "A pause stops the runs under way, and refuses new ones."}
      actions={
        <DialogButton danger={!paused} label={verb} title={`${verb} ${what}?`} verb={verb} act={() => set(!paused)}>
          <Text>Runs that a pause stops do not start again by themselves.</Text>
        </DialogButton>
      }
    />
  );
}
