// The plugin's routes: the shared ones, and its two pages.
import opRoutes from "../routes/ops.js";
import tabRoutes from "../routes/webui.js";
import { page } from "./page.js";

/** @param {Router} app */
export default function (app) {
  app.get("/webui", () => page("shell"));
  app.get("/card/op", () => page("card"));
  opRoutes(app);
  tabRoutes(app);
}
