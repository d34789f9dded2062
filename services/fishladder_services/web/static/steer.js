import { asJson, call, follow, on } from "./api.js";
import { byId, element, showText } from "./dom.js";

const authorization = () => ({ Authorization: `Bearer ${byId("token").value.trim()}` });
const editedFields = () => [...byId("fields").querySelectorAll("input")].filter((field) => field.value !== field.defaultValue);

async function send(path, options) {
  showText("receipt", "");
  sessionStorage.token = byId("token").value;
  showText("receipt", (await call(`api/${path}`, options)).message);
}

const order = (path, value = {}) => send(path, asJson(value, authorization()));

// Values travel as text, which the server reads as each setting's type.
async function showSettings() {
  const settings = await call("api/settings");
  byId("fields").replaceChildren(...settings.map(({ key, value, scheduled, description }) =>
    element("label", {},
      element("code", {}, key),
      scheduled ? element("span", { className: "muted" }, " (scheduled)") : "",
      element("input", { name: key, defaultValue: String(value) }),
      element("span", { className: "muted" }, description.replaceAll("`", "")))));
}

byId("token").value = sessionStorage.token ?? "";
on("pause", "click", () => order("pause"));
on("resume", "click", () => order("resume"));
on("stop", "click", () => confirm("Stop the run? Only a command on its server starts it again.") && order("stop"));
on("rollback", "submit", () => {
  const generation = byId("generation").valueAsNumber;
  return confirm(`Make generation ${generation} the champion again?`) && order("rollback", { generation });
});
on("submit", "submit", () => {
  const headers = { ...authorization(), "Content-Type": "application/octet-stream" };
  const path = `candidates?${new URLSearchParams({ note: byId("note").value })}`;
  return send(path, { method: "POST", headers, body: byId("net").files[0] });
});
on("settings", "submit", async () => {
  await order("settings", Object.fromEntries(editedFields().map((field) => [field.name, field.value])));
  await showSettings();
});
follow(async ({ queued }, isNewRevision) => {
  byId("queued").replaceChildren(...queued.map((text) => element("li", {}, `Queued: ${text}`)));
  const isInUse = editedFields().length || byId("fields").contains(document.activeElement);
  if (isNewRevision && !isInUse) await showSettings();
});
