// Job schedulers: their form, their runs, and their timeline.
import { area, button, callout, card, cell, choose, expect, field, letGo, link, notice, open, row, rowWith, tab, test } from "../support/fixtures";

test.use({ timezoneId: "Asia/Tokyo" });

test("create a scheduler, run it, trace a failure and disable it", { tag: "@base-path" }, async ({ administrator: page, backroom }) => {
  backroom.sql("create table closings (due timestamptz, divisor int); insert into closings values (null, 0)");
  const expectNoLoads = await open(page, `${backroom.url}/overview`);
  await area(page, "Job schedulers").click();
  await link(page, "New scheduler").click();
  await field(page, "Name").fill("Year end");
  await field(page, "SQL").fill("update closings set due = backroom.due_at() where 1 / divisor = 1");
  await field(page, "Kind").selectOption("Yearly, on a weekday");
  await expect(field(page, "Cron expression")).toBeHidden();
  await field(page, "Month").fill("march");
  await field(page, "Which").selectOption("Second");
  await field(page, "Weekday").selectOption("Sunday");
  await field(page, "Time").fill("2:30");
  await field(page, "First date").fill("2030-01-01");
  await field(page, "Zone").fill("america/new yrok");
  const preview = card(page, "Preview");
  await expect(preview).toContainText('Did you mean "America/New_York"?');
  await field(page, "Zone").fill("america/new york");
  await expect(preview.getByRole("listitem").first()).toHaveText(/Sun 2030-03-10 03:30\s*Sun 2030-03-10 16:30 for you\s*Moved by a clock change/);
  await button(page, "Create").click();
  await expect(row(page, "Year end")).toContainText("Every year on the second Sunday of March at 02:30 (America/New_York)");

  await choose(row(page, "Year end"), "Trace");
  await expect(page.getByRole("heading", { name: /^Trace \d+/ })).toBeVisible();
  backroom.run(["job-scheduler", "run", "Year end"]);
  await letGo(page);
  await page.locator(".event summary").click();
  await expect(page.locator(".event")).toContainText(/Failed.*division by zero.*SQL: update closings.*Rollback/);
  await link(page, "Open the run").click();
  await expect(rowWith(card(page, "Runs"), "Failed")).toContainText("Division by zero");

  await area(page, "Overview").click();
  await letGo(page);
  await link(callout(page, 'The last run of "Year end" failed'), "See the runs").click();
  backroom.sql("update closings set divisor = 1");
  await button(page, "Run now Year end").click();
  await expect(rowWith(card(page, "Runs"), "Succeeded")).toContainText("Asked for by user:");
  await expect(page.getByText("50% of 2 runs")).toBeVisible();
  await expect(page.getByRole("img", { name: /^Durations/ })).toBeVisible();
  expect(backroom.sql("select count(due) from closings")).toBe("1");

  await button(page, "Disable Year end").click();
  await area(page, "Job schedulers").click();
  await expect(cell(page, "Year end", "State")).toHaveText("Disabled");
  await expect(row(page, "Year end").getByRole("img")).toHaveAccessibleName("1 succeeded, 1 failed");
  expectNoLoads();
});

test("override a schedule and reset it, see a pile-up, and cancel a run", async ({ operator: page, backroom }) => {
  const rule = (name: string) => `[job_scheduler."${name}"]\nactivity = "nap"\nschedule = { cron = "0 0 1 1 *", start_date = 2100-01-01 }`;
  backroom.apply(`[activity.nap]\nsql = "select pg_sleep(600)"\n${rule("Nap A")}\n${rule("Nap B")}`);
  const expectNoLoads = await open(page, `${backroom.url}/job-schedulers/Nap%20A/rule`);
  const hour = (new Date().getUTCHours() + 12) % 24;
  backroom.run(["job-scheduler", "override", "Nap B", `schedule={ cron = "0 ${hour} * * *" }`]);
  await field(page, "Kind").selectOption("Daily");
  await field(page, "Time").fill("25:00");
  await field(page, "First date").fill("");
  await button(page, "Save").click();
  await expect(notice(page)).toContainText("local_time is a time of day");
  await field(page, "Time").fill(`${hour}:00`);
  await button(page, "Save").click();
  await expect(rowWith(card(page, "Overrides"), "schedule")).toContainText("daily");

  await area(page, "Job schedulers").click();
  await tab(page, "Timeline").click();
  await expect(rowWith(card(page, "Largest pile-ups"), "Nap A")).toContainText("Nap B");
  await link(card(page, "Coming runs"), "Nap A").click();
  await button(page, "Run now Nap A").click();
  await expect(rowWith(card(page, "Runs"), "Running")).toBeVisible();
  await button(page, "Run now Nap A").click();
  await expect(notice(page)).toContainText("an earlier run has not ended");
  await page.getByRole("button", { name: /^Cancel run/ }).click();
  await letGo(page);
  await expect(rowWith(card(page, "Runs"), "Cancelled")).toBeVisible();

  await tab(page, "Rule").click();
  await button(page, "Reset schedule").click();
  await expect(field(page, "Kind")).toHaveValue("cron");
  await expect(field(page, "Cron expression")).toHaveValue("0 0 1 1 *");
  expectNoLoads();
});
