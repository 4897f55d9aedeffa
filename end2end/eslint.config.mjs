// Lint rules for the browser tests, the benchmarks' Node adapter and the Node example.
// ESLint sees nothing above its working folder, so `npm run lint` runs it from the repository's root.
import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["**/test-results", "**/playwright-report"]),
  js.configs.recommended,
  {
    files: ["**/*.ts"],
    // The typed rules catch a forgotten `await`, which lets an assertion pass unchecked.
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    // Playwright spells a fixture with no dependencies `async ({}, use)`.
    rules: { "no-empty-pattern": ["error", { allowObjectPatternsAsParameters: true }] },
  },
  {
    files: ["**/*.mjs"],
    languageOptions: { globals: { console: "readonly", process: "readonly" } },
    rules: { "no-unused-vars": ["error", { varsIgnorePattern: "^_" }] },
  },
);
