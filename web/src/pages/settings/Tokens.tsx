import { Badge, Button, Group, Modal, MultiSelect, NativeSelect, Stack, Text, TextInput } from "@mantine/core";
import { useDisclosure } from "@mantine/hooks";
import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";

import { api, type Schemas } from "../../api/client";
import { CodeBlock } from "../../components/CodeBlock";
import { confirm } from "../../components/confirm";
import { DataTable } from "../../components/DataTable";
import { Panel } from "../../components/Page";
import { Empty, Failure, Loaded } from "../../components/states";
import { When } from "../../components/When";

export function Tokens() {
  const tokens = api.useQuery("get", "/api/v1/tokens");
  const revoke = api.useMutation("delete", "/api/v1/tokens/{name}", { meta: { failure: "The token was not revoked" } });
  const [isCreating, dialog] = useDisclosure();
  const askToRevoke = (name: string) =>
    confirm(`Revoke ${name}?`, "It stops working at once, and its running statements are cancelled.", "Revoke", () =>
      revoke.mutate({ params: { path: { name } } }),
    );
  const create = (
    <Button leftSection={<Plus size={14} />} onClick={dialog.open}>
      New token
    </Button>
  );
  return (
    <Panel title="Tokens" aside={create} flush>
      <Loaded query={tokens}>
        {(all) => (
          <DataTable
            label="Tokens"
            rows={all}
            rowKey={(token) => token.name}
            pageSize={10}
            empty={
              <Empty icon={KeyRound} title="No named tokens">
                Give each person or dashboard its own, so that you can tell their queries apart and revoke one alone.
              </Empty>
            }
            columns={[
              {
                title: "Name",
                cell: (t) => (
                  <Text fw={550} miw={140}>
                    {t.name}
                  </Text>
                ),
              },
              { title: "Role", cell: (t) => <Badge color={t.role === "admin" ? "orange" : "gray"}>{t.role}</Badge> },
              { title: "May read", fill: true, cell: (t) => t.namespaces.join(", ") || "Everything" },
              { title: "Created", cell: (t) => <When time={t.created} /> },
              { title: "Expires", cell: (t) => (t.expires ? <When time={t.expires} /> : "Never") },
              {
                title: "Actions",
                numeric: true,
                cell: (t) => (
                  <Button
                    variant="subtle"
                    color="red"
                    size="compact-xs"
                    aria-label={`Revoke ${t.name}`}
                    onClick={() => askToRevoke(t.name)}
                  >
                    Revoke
                  </Button>
                ),
              },
            ]}
          />
        )}
      </Loaded>
      <Modal opened={isCreating} onClose={dialog.close} closeOnClickOutside={false} title="New token">
        <NewToken onDone={dialog.close} />
      </Modal>
    </Panel>
  );
}

const roles = [
  { value: "reader", label: "Reader: runs queries, changes nothing" },
  { value: "admin", label: "Admin: does everything" },
];

const lifetimes = [
  { value: "", label: "Never" },
  ...[7, 30, 90, 365].map((days) => ({ value: `${days}d`, label: `In ${days} days` })),
];

function NewToken({ onDone }: { onDone: () => void }) {
  const [grant, setGrant] = useState<Schemas["NewToken"]>({ name: "", role: "reader" });
  const namespaces = api.useQuery("get", "/api/v1/catalog/namespaces");
  const create = api.useMutation("post", "/api/v1/tokens", { gcTime: 0 });
  if (create.data?.token) {
    return (
      <Stack>
        <Text>Copy it now. The server keeps only a hash, so it cannot be shown again.</Text>
        <CodeBlock code={create.data.token} />
        <Button onClick={onDone}>Done</Button>
      </Stack>
    );
  }
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        create.mutate({ body: grant });
      }}
    >
      <Stack gap="sm">
        <TextInput
          label="Name"
          required
          data-autofocus
          placeholder="grafana"
          value={grant.name}
          onChange={(event) => setGrant({ ...grant, name: event.currentTarget.value })}
        />
        <NativeSelect
          label="Role"
          data={roles}
          value={grant.role}
          onChange={(event) =>
            setGrant({ ...grant, role: event.currentTarget.value === "admin" ? "admin" : "reader", namespaces: [] })
          }
        />
        {grant.role === "reader" && (
          <MultiSelect
            label="Limit to namespaces"
            placeholder={grant.namespaces?.length ? undefined : "No limit"}
            searchable
            error={namespaces.error?.message}
            data={namespaces.data?.map((namespace) => namespace.sql_name)}
            value={grant.namespaces ?? []}
            onChange={(chosen) => setGrant({ ...grant, namespaces: chosen })}
          />
        )}
        <NativeSelect
          label="Expires"
          data={lifetimes}
          value={grant.expires_in ?? ""}
          onChange={(event) => setGrant({ ...grant, expires_in: event.currentTarget.value })}
        />
        {create.error && <Failure message={create.error.message} />}
        <Group justify="flex-end" mt="xs">
          <Button type="submit" loading={create.isPending}>
            Create token
          </Button>
        </Group>
      </Stack>
    </form>
  );
}
