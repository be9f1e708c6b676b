import { NativeSelect, TextInput } from "@mantine/core";
import { Search } from "lucide-react";
import { useSearchParams } from "wouter";
import { capitalised } from "../format";

/** A filter that lives in the address, so that it survives a reload and can be linked to. */
export function useFilter<T extends string = string>(name: string): [T | undefined, (value: string | null) => void] {
  const [search, setSearch] = useSearchParams();
  const set = (value: string | null) =>
    setSearch(
      (before) => {
        const after = new URLSearchParams(before);
        if (value) after.set(name, value);
        else after.delete(name);
        return after;
      },
      { replace: true },
    );
  return [(search.get(name) || undefined) as T | undefined, set];
}

/** How often a live list is read again while its tab is visible. */
export const LIVE_MS = 2000;

interface FilterProps {
  label: string;
  value?: string;
  set(value: string): void;
}

export function SearchBox({ label, placeholder, value = "", set }: FilterProps & { placeholder: string }) {
  return (
    <TextInput
      aria-label={label}
      placeholder={placeholder}
      leftSection={<Search size={15} />}
      flex="2 1 240px"
      value={value}
      onChange={(event) => set(event.target.value)}
    />
  );
}

export function Choice({
  label,
  of,
  value = "",
  set,
}: FilterProps & { of: (string | { id: string; name: string })[] }) {
  const options = of.map((it) =>
    typeof it === "string" ? { value: it, label: capitalised(it) } : { value: it.id, label: it.name },
  );
  return (
    <NativeSelect
      aria-label={label}
      flex="1 1 130px"
      data={[{ value: "", label: `Any ${label.toLowerCase()}` }, ...options]}
      value={value}
      onChange={(event) => set(event.target.value)}
    />
  );
}
