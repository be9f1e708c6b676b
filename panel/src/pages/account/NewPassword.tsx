import { TextInput } from "@mantine/core";

export function NewPassword({ label }: { label: string }) {
  return (
    <TextInput
      name="password"
      type="password"
      label={label}
      description="At least 12 characters."
      autoComplete="new-password"
      minLength={12}
      required
    />
  );
}
