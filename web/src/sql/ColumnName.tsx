import { Group, Text } from "@mantine/core";

import { TypeIcon } from "./TypeIcon";
import { shortType, type Column } from "./types";

export function ColumnName({ name, type }: Column) {
  return (
    <Group component="span" gap={7} wrap="nowrap" miw={0} title={`${name}: ${type}`}>
      <TypeIcon type={type} />
      <Text span truncate>
        {name}
      </Text>
      <Text span size="xs" c="dimmed" truncate flex={1}>
        {shortType(type)}
      </Text>
    </Group>
  );
}
