import { Anchor } from "@mantine/core";
import { Link } from "react-router";

import { paths } from "../lib/paths";

export function ReflectionLink({ name }: { name: string }) {
  return (
    <Anchor component={Link} to={paths.reflection(name)} fw={550}>
      {name}
    </Anchor>
  );
}

export function DatasetLink({ name }: { name: string }) {
  return (
    <Anchor component={Link} to={paths.dataset(name)} fw={550}>
      {name}
    </Anchor>
  );
}
