import { api } from "./client";

export const datasetsQuery = () => api.queryOptions("get", "/api/v1/catalog/datasets");

export const datasetQuery = (name: string) =>
  api.queryOptions("get", "/api/v1/catalog/datasets/{name}", { params: { path: { name } } });
