import { asJson, call, on } from "./api.js";
import { byId } from "./dom.js";

on("login", "submit", async () => {
  await call("login", asJson({ token: byId("token").value }));
  location.replace("./");
});
