import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target/", "pages/vendor/"] },
  js.configs.recommended,
  { files: ["theme/*.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
  {
    files: ["pages/**", "adapters/hana/browser/**"],
    languageOptions: { globals: globals.browser },
  },
  {
    files: ["adapters/**", "patches/**", "packaging/**"],
    ignores: ["adapters/hana/browser/**"],
    languageOptions: { globals: globals.node },
  },
  // Tests and benchmarks hand functions to the browser.
  {
    files: ["tests/**", "benches/**"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
