import { Button, NativeSelect, Paper } from "@mantine/core";
import { Plus } from "lucide-react";
import { Link } from "react-router";

import { useSession } from "../../app/session";
import { Page } from "../../components/Page";
import { matches, SearchBox } from "../../components/SearchBox";
import { sentence } from "../../lib/format";
import { useSearchParam } from "../../lib/useSearchParam";
import { ReflectionTable } from "./ReflectionTable";
import { statuses, type Reflection } from "./status";

const choices = [
  { value: "", label: "Any status" },
  ...Object.keys(statuses).map((value) => ({ value, label: sentence(value) })),
];

export function Component() {
  const { isAdmin } = useSession();
  const [search, setSearch] = useSearchParam("search");
  const [status, setStatus] = useSearchParam("status");
  const wanted = (r: Reflection) =>
    (status === "" || r.status === status) && [r, ...r.sources].some(({ name }) => matches(name, search));
  return (
    <Page
      title="Reflections"
      description="Precomputed results that answer queries in place of their tables."
      actions={
        <>
          <SearchBox w={220} placeholder="Find by name or table" defaultValue={search} onSearch={setSearch} />
          <NativeSelect
            size="xs"
            aria-label="Status"
            data={choices}
            value={status}
            onChange={(event) => setStatus(event.currentTarget.value)}
          />
          {isAdmin && (
            <Button component={Link} to="/design" leftSection={<Plus size={14} />}>
              New reflection
            </Button>
          )}
        </>
      }
    >
      <Paper withBorder radius="md">
        <ReflectionTable filter={wanted} />
      </Paper>
    </Page>
  );
}
