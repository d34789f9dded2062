// Talking to the server, and following the run as it changes.

import { byId, showText } from "./dom.js";

const RECONNECT_MS = 3000;

export async function call(path, options = {}) {
  const response = await fetch(path, options);
  if (response.status === 401 && !options.method) location.replace("login");
  if (!response.ok) {
    const problem = await response.json().catch(() => ({}));
    throw new Error(problem.detail ?? `${response.status} ${response.statusText}`);
  }
  return response.status === 204 ? null : response.json();
}

export const asJson = (value, headers = {}) => ({
  method: "POST",
  headers: { ...headers, "Content-Type": "application/json" },
  body: JSON.stringify(value),
});

// Wraps an action, so that its failure shows on the page.
export const reported = (action) => async (...values) => {
  try {
    await action(...values);
  } catch (error) {
    showText("problem", error.message);
  }
};

// The same for an action of the user's, which also clears the last failure.
export function on(id, eventName, action) {
  byId(id).addEventListener(eventName, (event) => {
    event.preventDefault();
    showText("problem", "");
    reported(action)(event);
  });
}

function showState(state) {
  showText("state", state);
  byId("state").className = `badge ${state}`;
}

// Calls `update(summary, isNewRevision)` whenever the run changes, one call at a time.
// A hidden tab lets go of its connection, since a browser allows only six to a host.
export function follow(update = () => {}) {
  let source, retry, revision, waiting, isUpdating;

  async function receive(event) {
    waiting = JSON.parse(event.data);
    showText("run-name", waiting.name);
    showState(waiting.state);
    if (isUpdating) return;
    isUpdating = true;
    while (waiting) {
      const summary = waiting;
      waiting = null;
      await reported(update)(summary, summary.revision !== revision);
      revision = summary.revision;
    }
    isUpdating = false;
  }

  function connect() {
    source?.close();
    clearTimeout(retry);
    if (document.hidden && source) return;
    source = new EventSource("api/events");
    source.onmessage = receive;
    source.onerror = () => {
      showState("offline");
      source.close();
      retry = setTimeout(connect, RECONNECT_MS);
    };
  }

  document.addEventListener("visibilitychange", connect);
  connect();
}

if (byId("log-out")) {
  on("log-out", "click", async () => {
    await call("login", { method: "DELETE" });
    location.assign("login");
  });
}
