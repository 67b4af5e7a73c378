import { Button, Center, Code, Paper, PasswordInput, Stack, Text, Title } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useState } from "react";

import { http } from "../api/client";
import { token } from "../api/token";
import { Failure } from "../components/states";
import { sentence } from "../lib/format";
import { Logo } from "./Logo";

export function SignIn({ notice }: { notice?: string }) {
  const [text, setText] = useState("");
  const signIn = useMutation({
    async mutationFn(candidate: string) {
      if (!/^[ -~]+$/.test(candidate)) throw new Error("The token is not valid");
      await http.GET("/api/v1/me", { headers: { Authorization: `Bearer ${candidate}` } });
      token.set(candidate);
    },
  });
  return (
    <Center component="main" mih="100dvh" p="md">
      <title>Sign in · Iceblink</title>
      <Paper withBorder radius="lg" shadow="xs" p={32} w={420}>
        <form
          onSubmit={(event) => {
            event.preventDefault();
            signIn.mutate(text.trim());
          }}
        >
          <Stack>
            <Logo />
            <Title mt="xs">Sign in</Title>
            {notice && <Failure message={notice} />}
            <Text c="dimmed">
              Open the link that the server printed when it started, or paste a token. The admin token is{" "}
              <Code>ICEBLINK_TOKEN</Code>, or else is in the data directory’s <Code>token</Code> file.
            </Text>
            <PasswordInput
              label="Token"
              autoFocus
              autoComplete="current-password"
              value={text}
              onChange={(event) => setText(event.currentTarget.value)}
              error={signIn.error && sentence(signIn.error.message)}
            />
            <Button type="submit" size="sm" loading={signIn.isPending} disabled={text.trim() === ""}>
              Sign in
            </Button>
          </Stack>
        </form>
      </Paper>
    </Center>
  );
}
