import { Alert, Button, EmptyState, Skeleton, Stack, Text } from "@mantine/core";
import { CircleAlert, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

import { sentence } from "../lib/format";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
  action?: ReactNode;
}

export function Empty({ icon: Icon, title, children, action }: EmptyProps) {
  return (
    <EmptyState
      size="sm"
      vars={() => ({ root: { "--empty-state-indicator-size": "24px" } })}
      variant="light"
      icon={<Icon />}
      title={title}
      description={children}
      py={32}
      px="md"
      maw={480}
      mx="auto"
    >
      {action && <EmptyState.Actions>{action}</EmptyState.Actions>}
    </EmptyState>
  );
}

export function Failure({ title, message, retry }: { title?: string; message: string; retry?: () => unknown }) {
  return (
    <Alert color="red" icon={<CircleAlert size={18} />} title={title}>
      <Text style={{ whiteSpace: "pre-wrap", overflowWrap: "anywhere" }}>{sentence(message)}</Text>
      {retry && (
        <Button mt="xs" variant="default" onClick={() => void retry()}>
          Try again
        </Button>
      )}
    </Alert>
  );
}

export function Loading() {
  return (
    <Stack gap="sm" p="md" aria-busy aria-label="Loading" role="status">
      {["45%", "90%", "70%"].map((width) => (
        <Skeleton key={width} h={14} w={width} />
      ))}
    </Stack>
  );
}

interface LoadedProps<T> {
  query: { data: T | undefined; error: Error | null; refetch: () => unknown };
  children: (data: T) => ReactNode;
}

/** Shows a request's data once it is there. A failed poll leaves the last data in view, under the failure. */
export function Loaded<T>({ query: { data, error, refetch }, children }: LoadedProps<T>) {
  return (
    <>
      {error && (
        <Failure
          title={data === undefined ? "This could not be loaded" : "This may be out of date"}
          message={error.message}
          retry={refetch}
        />
      )}
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}
