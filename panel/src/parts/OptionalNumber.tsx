import { TextInput, type TextInputProps } from "@mantine/core";

interface Props extends Omit<TextInputProps, "value" | "onChange"> {
  /** In US dollars. Other numbers are whole. */
  money?: boolean;
  value: number | null | undefined;
  onChange(value: number | undefined): void;
}

export function OptionalNumber({ money, value, onChange, ...rest }: Props) {
  return (
    <TextInput
      type="number"
      min={money ? 0 : 1}
      step={money ? "any" : 1}
      leftSection={money ? "$" : undefined}
      value={value ?? ""}
      onChange={({ target }) => onChange(target.value === "" ? undefined : target.valueAsNumber)}
      {...rest}
    />
  );
}
