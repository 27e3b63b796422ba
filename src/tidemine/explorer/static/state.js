// The state of the page. It lives in the URL and nowhere else.

let watchers = [];

const parameters = () => new URLSearchParams(location.search);

export const get = (name, otherwise = "") => parameters().get(name) ?? otherwise;

export const every = (name) => parameters().getAll(name);

export const names = () => [...new Set(parameters().keys())];

/** The query string with some changes. A list repeats a name, and null or "" removes it. */
export function changed(changes = {}) {
  const result = parameters();
  for (const [name, value] of Object.entries(changes)) {
    result.delete(name);
    for (const each of [value ?? []].flat()) if (each !== "") result.append(name, each);
  }
  return result.toString();
}

/** Changes the state. With `replace`, Back passes over the state that is left. */
export function set(changes, { replace = false } = {}) {
  const query = changed(changes);
  if (query === changed()) return;
  history[replace ? "replaceState" : "pushState"](null, "", query ? `?${query}` : "./");
  notify();
}

/** Changes the question, and so goes back to the first page of its answer. */
export const ask = (changes, options) => set({ page: null, ...changes }, options);

/** Calls `watcher` now and at each change, until the function that it returns is called. */
export function watch(watcher) {
  watchers.push(watcher);
  watcher();
  return () => (watchers = watchers.filter((each) => each !== watcher));
}

/** Runs `build`, and returns a function that ends every watch that it began. */
export function scoped(build) {
  const before = watchers.length;
  build();
  const begun = watchers.slice(before);
  return () => (watchers = watchers.filter((each) => !begun.includes(each)));
}

function notify() {
  for (const watcher of [...watchers]) if (watchers.includes(watcher)) watcher();
}

addEventListener("popstate", notify);
