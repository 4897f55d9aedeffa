// Every spec runs against the real binary. Those tagged @base-path run again under a base path.
import { defineConfig } from "@playwright/test";
import type { Options } from "./support/fixtures";

export default defineConfig<object, Options>({
  testDir: "tests",
  forbidOnly: Boolean(process.env.CI),
  workers: 1,
  reporter: "list",
  timeout: 90_000,
  expect: { timeout: 20_000 },
  use: {
    launchOptions: { executablePath: process.env.CHROMIUM },
    actionTimeout: 20_000,
    trace: "retain-on-failure",
  },
  projects: [
    { name: "root", use: { basePath: "" } },
    { name: "base-path", grep: /@base-path/, use: { basePath: "/ops/jobs" } },
  ],
});
