// Asking the server. A channel has one question open at a time, so a stale answer cannot arrive.

const GONE = "The explorer has stopped. Start it again with tidemine explore.";

export class Channel {
  #open = null;

  constructor(name) {
    this.name = name;
  }

  /** The answer; `{ error }` if there is none; or null if a newer question has replaced this one. */
  async ask(query = "") {
    this.cancel();
    const { signal } = (this.#open = new AbortController());
    let answer;
    try {
      const response = await fetch(`api/${this.name}?${query}`, { signal });
      const isJson = response.headers.get("content-type")?.includes("json");
      answer = isJson ? await response.json() : { error: await response.text() };
    } catch {
      answer = { error: GONE, retry: true };
    }
    return signal.aborted ? null : answer;
  }

  cancel() {
    this.#open?.abort();
  }
}
