import { TextInput, type TextInputProps } from "@mantine/core";
import { Search } from "lucide-react";

interface Props extends Omit<TextInputProps, "value" | "onChange"> {
  placeholder: string;
  onSearch: (text: string) => void;
}

/** It keeps its own text, since the URL that a page copies the text to changes too late for typing. */
export function SearchBox({ onSearch, ...props }: Props) {
  return (
    <TextInput
      type="search"
      size="xs"
      aria-label={props.placeholder}
      leftSection={<Search size={14} />}
      onChange={(event) => onSearch(event.currentTarget.value)}
      {...props}
    />
  );
}

export const matches = (text: string, search: string) => text.toLowerCase().includes(search.trim().toLowerCase());
