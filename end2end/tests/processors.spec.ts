// The list of queue processors, and their rules.
import { button, card, cell, choose, expect, field, link, notice, open, row, rowWith, search, test } from "../support/fixtures";
import { Shop } from "../support/shop";

test("filter, sort, act on a selection, and use a row's menu", async ({ operator: page, backroom }) => {
  const [a, b, c] = ["A", "B", "C"].map((letter) => new Shop(backroom, `Depot ${letter}`));
  await b.breakItems(2);
  await c.breakItems(1);
  const expectNoLoads = await open(page, `${backroom.url}/queue-processors`);
  const [names, states] = [page.getByRole("rowheader").getByRole("link"), page.locator('[data-label="State"]')];
  await search(page, "depot");
  await expect(names).toHaveText([a.name, b.name, c.name]);
  await expect(cell(page, c.name, "Broken")).toHaveText("1");
  await link(page.locator("thead"), "Broken").click();
  await expect(names).toHaveText([b.name, c.name, a.name]);
  await a.breakItems(3);
  await expect(cell(page, a.name, "Broken")).toHaveText("3");
  await expect(names).toHaveText([b.name, c.name, a.name]);

  await field(page, `Select ${b.name}`).check();
  await field(page, `Select ${c.name}`).check();
  await button(page, "Disable selected").click();
  await expect(states).toHaveText(["Disabled", "Disabled", "Running"]);
  await expect(page.locator(".toolbar .check")).toHaveText("Select");
  await field(page, "Select this page").check();
  await expect(page.locator("tbody :checked")).toHaveCount(3);
  await button(page, "Enable selected").click();
  await expect(states).toHaveText(["Running", "Running", "Running"]);

  await choose(row(page, a.name), "Stop");
  await expect(cell(page, a.name, "State")).toHaveText("Stopped");
  await button(page, `Start ${a.name}`).click();
  await expect(cell(page, a.name, "State")).toHaveText("Running");
  await choose(row(page, a.name), "Edit");
  await expect(page).toHaveURL(a.url("rule"));
  await page.goBack();
  await field(page, `Select ${b.name}`).check();
  await field(page, `Select ${c.name}`).check();
  await button(page, "Trace selected").click();
  await expect(rowWith(card(page, "Traces"), "Depot")).toHaveCount(2);
  expectNoLoads();
});

test("create a rule, override it with a preview, reset it, and drop it", { tag: "@base-path" }, async ({ administrator: page, cluster }) => {
  const expectNoLoads = await open(page, `${cluster.url}/queue-processors`);
  await link(page, "New processor").click();
  await field(page, "Name").fill("Letters");
  await field(page, "SQL").fill("select $1");
  await field(page, "threads").fill("3");
  const preview = card(page, "Preview");
  await expect(preview).toContainText("6 threads in the cluster: 3 on each of 2 nodes.");
  await button(page, "Create").click();
  await expect(cell(page, "Letters", "State")).toHaveText("Running");

  await choose(row(page, "Letters"), "Edit");
  await field(page, "initial_delay").fill("soon");
  await expect(preview).toContainText("initial_delay:");
  await button(page, "Save").click();
  await expect(notice(page)).toContainText("soon");
  await field(page, "initial_delay").fill("7s");
  await field(page, "delay_factor").fill("3");
  await field(page, "max_concurrency").fill("4");
  await expect(preview.locator('[data-label="Delay"]').nth(1)).toHaveText("21s");
  await expect(preview).toContainText("4 threads in the cluster: 3 on each of 2 nodes, held to max_concurrency.");
  await field(page, "Reason").fill("The printer is slow");
  await button(page, "Save").click();
  const overrides = card(page, "Overrides");
  await expect(rowWith(overrides, "The printer is slow")).toHaveCount(3);
  await expect(page.getByText("Overridden. Declared:")).toHaveCount(3);
  await expect(field(page, "initial_delay")).toHaveValue("7s");

  await button(page, "Reset max_concurrency").click();
  await expect(field(page, "max_concurrency")).toHaveValue("");
  await expect(preview).toContainText("6 threads in the cluster");
  await button(page, "Reset all").click();
  await expect(overrides).toBeHidden();
  await button(page, "Drop Letters").click();
  await button(page.getByRole("dialog"), "Drop").click();
  await expect(page).toHaveURL(`${cluster.url}/queue-processors`);
  await expect(row(page, "Letters")).toHaveCount(0);
  expectNoLoads();
});
