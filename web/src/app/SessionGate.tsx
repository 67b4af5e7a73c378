import { Center, Loader } from "@mantine/core";
import { useMutation } from "@tanstack/react-query";
import { useEffect, useSyncExternalStore, type ReactNode } from "react";

import { api, body, http } from "../api/client";
import { token } from "../api/token";
import { Failure } from "../components/states";
import { readFragment } from "../lib/paths";
import { router } from "./routes";
import { SessionContext } from "./session";
import { SignIn } from "./SignIn";

/** Takes the code of a sign-in link out of the address. */
function takeCode(): string | null {
  const code = readFragment(location.hash).get("signin");
  if (code !== null) void router.navigate(location.pathname + location.search, { replace: true });
  return code;
}

function Waiting({ children = <Loader size="sm" aria-label="Signing in" /> }: { children?: ReactNode }) {
  return <Center h="100dvh">{children}</Center>;
}

/** Shows its children to someone who is signed in, and the form to anyone else. */
export function SessionGate({ children }: { children: ReactNode }) {
  const current = useSyncExternalStore(token.subscribe, token.get);
  const { mutate: redeem, ...link } = useMutation({
    mutationFn: (code: string) => body(http.POST("/api/v1/signin", { body: { code } })),
    onSuccess: (reply) => token.set(reply.token),
  });
  useEffect(() => {
    const follow = () => {
      const code = takeCode();
      if (code !== null) redeem(code);
    };
    follow();
    // A link that is pasted into an open console loads no new page.
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, [redeem]);

  if (link.isPending) return <Waiting />;
  if (current === null) return <SignIn notice={link.error?.message} />;
  return <Session key={current}>{children}</Session>;
}

function Session({ children }: { children: ReactNode }) {
  const me = api.useQuery("get", "/api/v1/me");
  if (me.data) return <SessionContext value={me.data}>{children}</SessionContext>;
  if (!me.error) return <Waiting />;
  return (
    <Waiting>
      <Failure title="The console could not start" message={me.error.message} retry={me.refetch} />
    </Waiting>
  );
}
