import { Button } from "@mantine/core";
import { Compass, Lock } from "lucide-react";
import { createBrowserRouter, Link, Outlet, useRouteError } from "react-router";

import { Page } from "../components/Page";
import { Empty, Failure, Loading } from "../components/states";
import { useSession } from "./session";
import { Shell } from "./Shell";

const home = (
  <Button component={Link} to="/" variant="default">
    Go to the overview
  </Button>
);

function NotFound() {
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="There is no such page" action={home} />
    </Page>
  );
}

function AdminsOnly() {
  if (useSession().isAdmin) return <Outlet />;
  return (
    <Page title="Not allowed">
      <Empty icon={Lock} title="Your token cannot open this page" action={home}>
        It needs an admin token.
      </Empty>
    </Page>
  );
}

function Crashed() {
  const error = useRouteError();
  return (
    <Page title="Something went wrong">
      <Failure
        message={error instanceof Error ? error.message : "This page could not be shown."}
        retry={() => location.reload()}
      />
    </Page>
  );
}

// embed.go lists the first segment of each path.
export const router = createBrowserRouter([
  {
    Component: Shell,
    children: [
      {
        ErrorBoundary: Crashed,
        HydrateFallback: Loading,
        children: [
          { index: true, lazy: () => import("../pages/overview/Overview") },
          { path: "sql", lazy: () => import("../pages/workbench/Workbench") },
          { path: "catalog", lazy: () => import("../pages/catalog/Catalog") },
          { path: "catalog/:name", lazy: () => import("../pages/catalog/Dataset") },
          { path: "reflections", lazy: () => import("../pages/reflections/Reflections") },
          { path: "reflections/:name", lazy: () => import("../pages/reflections/Reflection") },
          { path: "queries", lazy: () => import("../pages/queries/Queries") },
          { path: "queries/:id", lazy: () => import("../pages/queries/Profile") },
          { path: "settings", lazy: () => import("../pages/settings/Settings") },
          {
            Component: AdminsOnly,
            children: [
              { path: "design", lazy: () => import("../pages/designer/NewReflection") },
              { path: "reflections/:name/edit", lazy: () => import("../pages/designer/EditReflection") },
              { path: "advisor", lazy: () => import("../pages/advisor/Advisor") },
            ],
          },
          { path: "*", Component: NotFound },
        ],
      },
    ],
  },
]);
