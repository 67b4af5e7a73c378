import { useSearchParams } from "react-router";

/** State that lives in the URL, so that a filtered page can be shared. */
export function useSearchParam(name: string, fallback = ""): [string, (value: string | null) => void] {
  const [params, setParams] = useSearchParams();
  const set = (value: string | null) => {
    // The router's copy may be a render behind.
    const next = new URLSearchParams(location.search);
    if (value === null || value === fallback) next.delete(name);
    else next.set(name, value);
    setParams(next, { replace: true });
  };
  return [params.get(name) ?? fallback, set];
}
