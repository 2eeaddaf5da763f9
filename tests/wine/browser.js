// Linux Chromium, as a Chinese user's browser.
import { launchBrowser, newPage } from "../support/browser.js";

export async function chinesePage(scope) {
  const page = await newPage(scope, await launchBrowser(scope), { locale: "zh-CN" });
  // With no network but loopback Chromium says that it is offline, and dsh's page does not connect.
  await page.addInitScript(() => Object.defineProperty(navigator, "onLine", { value: true }));
  return page;
}
