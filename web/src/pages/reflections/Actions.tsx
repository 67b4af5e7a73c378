import { ActionIcon, Button, Menu } from "@mantine/core";
import { Ellipsis, Hammer, Pause, Pencil, Play, RefreshCw, Trash2 } from "lucide-react";
import { useMutation } from "@tanstack/react-query";
import { Link } from "react-router";

import { announce } from "../../api/cache";
import { body, http } from "../../api/client";
import { confirm } from "../../components/confirm";
import { bytes, duration } from "../../lib/format";
import { paths } from "../../lib/paths";
import type { Reflection } from "./status";

interface Props {
  reflection: Reflection;
  /** Gives refresh and edit buttons of their own. */
  prominent?: boolean;
  /** Told when a drop begins, and when it has failed. */
  onDropping?: (dropping: boolean) => void;
  onDropped?: () => unknown;
}

/** What an admin can do to a reflection. */
export function Actions({ reflection, prominent = false, onDropping, onDropped }: Props) {
  const { name, version, enabled } = reflection;
  const params = { path: { name } };
  const refresh = useMutation({
    mutationFn: (full: boolean) => body(http.POST("/api/v1/reflections/{name}/refresh", { params, body: { full } })),
    onSuccess: ({ mode, reason, elapsed_ms }) =>
      announce(
        mode === "none" ? `${name} needed no refresh` : `${name}: ${mode} refresh in ${duration(elapsed_ms)}`,
        reason,
      ),
    meta: { failure: `${name} was not refreshed` },
  });
  const toggle = useMutation({
    mutationFn: () => http.PATCH("/api/v1/reflections/{name}", { params, body: { version, enabled: !enabled } }),
    meta: { failure: `${name} was not changed` },
  });
  const drop = useMutation({
    mutationFn: () => http.DELETE("/api/v1/reflections/{name}", { params }),
    onMutate: () => onDropping?.(true),
    onError: () => onDropping?.(false),
    async onSuccess() {
      announce(`${name} is dropped`);
      await onDropped?.();
    },
    meta: { failure: `${name} was not dropped` },
  });

  const askToRebuild = () =>
    confirm(
      `Rebuild ${name}?`,
      `This reads all ${bytes(reflection.source_bytes)} of its tables again. It serves queries meanwhile.`,
      "Rebuild",
      () => refresh.mutate(true),
    );
  const askToDisable = () =>
    confirm(
      `Disable ${name}?`,
      "Queries stop using it, and it is no longer refreshed. Its storage is kept.",
      "Disable",
      () => toggle.mutate(),
    );
  const askToDrop = () =>
    confirm(
      `Drop ${name}?`,
      `Its definition and its ${bytes(reflection.bytes)} of storage are deleted. The tables that it reads are not touched.`,
      "Drop",
      () => drop.mutate(),
    );

  const refreshing = {
    leftSection: <RefreshCw size={14} />,
    disabled: !enabled,
    onClick: () => refresh.mutate(false),
    children: "Refresh",
  };
  const editing = {
    leftSection: <Pencil size={14} />,
    component: Link,
    to: paths.editReflection(name),
    children: "Edit",
  };
  return (
    <>
      {prominent && (
        <>
          <Button {...refreshing} variant="default" loading={refresh.isPending} />
          <Button {...editing} variant="default" />
        </>
      )}
      <Menu width={180}>
        <Menu.Target>
          <ActionIcon size={30} variant={prominent ? "default" : "subtle"} aria-label={`More actions on ${name}`}>
            <Ellipsis size={16} />
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          {!prominent && <Menu.Item {...refreshing} />}
          {!prominent && <Menu.Item {...editing} />}
          <Menu.Item leftSection={<Hammer size={14} />} disabled={!enabled} onClick={askToRebuild}>
            Rebuild
          </Menu.Item>
          <Menu.Item
            leftSection={enabled ? <Pause size={14} /> : <Play size={14} />}
            onClick={enabled ? askToDisable : () => toggle.mutate()}
          >
            {enabled ? "Disable" : "Enable"}
          </Menu.Item>
          <Menu.Divider />
          <Menu.Item color="red" leftSection={<Trash2 size={14} />} onClick={askToDrop}>
            Drop
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
    </>
  );
}
