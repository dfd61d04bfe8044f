// Grades wait in this browser's storage until the server has them, so that neither a closed tab
// nor a dropped connection loses one.

import { csrf } from "./dom.js";

const PREFIX = `pathjudge ${document.querySelector("meta[name=grader]").content} `;
// Where storage is full or forbidden, grades last only as long as the tab.
const memory = new Map();

export function remember(key, value) {
  const text = value === undefined ? undefined : JSON.stringify(value);
  memory.delete(key);
  try {
    localStorage.removeItem(PREFIX + key);
    if (text) localStorage.setItem(PREFIX + key, text);
  } catch {
    if (text) memory.set(key, text);
  }
}

export function recall(key) {
  try {
    return JSON.parse(memory.get(key) ?? localStorage.getItem(PREFIX + key));
  } catch {
    return null;
  }
}

function keys() {
  let stored = [];
  try {
    stored = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  } catch {
    // Only what is in memory, then.
  }
  const all = [...stored.map((key) => key.slice(PREFIX.length)), ...memory.keys()];
  return all.filter((key) => key.startsWith("grade "));
}

export class Outbox {
  #onChange;
  #sending = null;
  #again = false;
  #retry;
  /** null, "offline", "signed out" or "closed". */
  trouble = null;
  /** Grades that the server will never take, since their case is gone. */
  refused = 0;

  constructor(onChange) {
    this.#onChange = onChange;
    addEventListener("online", () => this.send());
    addEventListener("beforeunload", (event) => memory.size && event.preventDefault());
  }

  get waiting() {
    return keys().map(recall).filter(Boolean);
  }

  get durable() {
    return memory.size === 0;
  }

  /** A later grade for the same answer takes the earlier one's place. A null body withdraws it. */
  put(answerId, caseId, body) {
    remember(`grade ${answerId}`, { answerId, caseId, body });
    this.#onChange();
    this.send();
  }

  /** One request at a time, so that a grade and its undoing arrive in order. */
  send() {
    this.#again = true;
    clearTimeout(this.#retry);
    this.#sending ??= this.#sendAll().finally(() => {
      this.#sending = null;
      if (this.waiting.length) this.#retry = setTimeout(() => this.send(), 3000);
      this.#onChange();
    });
    return this.#sending;
  }

  async #sendAll() {
    while (this.#again) {
      this.#again = false;
      let trouble = null;
      for (const key of keys()) {
        trouble = (await this.#sendOne(key)) ?? trouble;
        if (trouble && trouble !== "closed") break;
      }
      this.trouble = trouble;
    }
  }

  async #sendOne(key) {
    const entry = recall(key);
    if (!entry) return null;
    const response = await fetch(`/v1/grading/answers/${entry.answerId}`, {
      method: entry.body ? "PUT" : "DELETE",
      headers: { "Content-Type": "application/json", "X-CSRF-Token": csrf },
      body: entry.body && JSON.stringify(entry.body),
      keepalive: true,
      signal: AbortSignal.timeout(20000),
    }).catch(() => null);
    if ([401, 403].includes(response?.status)) return "signed out";
    if (response?.status === 409) return "closed";
    // A proxy's 404 or a login portal's 200 is not the service's word.
    const ours = response?.status === 204 || response?.headers.get("Content-Type")?.includes("json");
    if (!ours || !(response.ok || response.status === 404)) return "offline";
    if (!response.ok) this.refused += 1;
    if (JSON.stringify(recall(key)) === JSON.stringify(entry)) remember(key, undefined);
    return null;
  }
}
