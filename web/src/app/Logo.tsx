import { Group, Text } from "@mantine/core";

export function Logo() {
  return (
    <Group gap={9} wrap="nowrap">
      <img src="/icon.svg" alt="" width={26} height={26} />
      <Text span size="lg" fw={650} lts={-0.3}>
        Iceblink
      </Text>
    </Group>
  );
}
