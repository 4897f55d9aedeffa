// A newcomer's whole path, on a new installation.
import { execSync } from "node:child_process";
import { Shop } from "../support/shop";
import { PASSWORD, area, button, card, cell, createUser, enter, expect, listed, notice, open, test } from "../support/fixtures";
import type { Backroom } from "../support/backroom";

async function printedLink(backroom: Backroom): Promise<string> {
  const find = () => backroom.printed.find((line) => line.includes("/setup?token="));
  await expect.poll(find).toBeDefined();
  return find() ?? "";
}

test("sign in, disable, enable, and mend a broken item", { tag: "@base-path" }, async ({ page, ownServer }) => {
  const backroom = ownServer();
  await backroom.start();
  const name = await createUser(page, await printedLink(backroom));
  await button(page, "Sign out").click();
  await enter(page, name, PASSWORD);
  await expect(page).toHaveURL(`${backroom.url}/overview`);
  const expectNoLoads = await open(page, `${backroom.url}/`);
  await area(page, "Queue processors").click();
  await expect(page.getByText("No queue processors of your own yet")).toBeVisible();

  const shop = new Shop(backroom, "SPU Core");
  await expect(cell(page, shop.name, "State")).toHaveText("Running");
  await button(page, "Disable SPU Core").click();
  await expect(cell(page, shop.name, "State")).toHaveText("Disabled");
  await expect.poll(() => backroom.sql("select count(*) from backroom.leases where processor_id = 1")).toBe("0");

  shop.queue(['{"n": 1, "country": "DE"}', '{"n": 2, "country": "UK", "ref": 9007199254740993}'], "customer");
  await expect(cell(page, shop.name, "Ready")).toHaveText("2");
  backroom.sql(`select backroom.enqueue('SPU Core', '{"n": 3, "country": "DE"}', key => 'customer')`);
  await expect(cell(page, shop.name, "Ready")).toHaveText("3");

  await button(page, "Enable SPU Core").click();
  await expect(cell(page, shop.name, "Broken")).toHaveText("1");
  await expect(cell(page, shop.name, "Blocked")).toHaveText("1");
  await expect(area(page, "Broken items")).toContainText("1");

  await cell(page, shop.name, "Blocked").getByRole("link").click();
  await page.getByRole("link", { name: "item 2" }).click();
  await expect(card(page, "State")).toContainText("Key (country)=(UK) is not present");
  await page.getByText("Edit payload").click();
  const editor = page.getByRole("textbox", { name: "Payload" });
  await editor.fill((await editor.inputValue()).replace("UK", "GB"));
  await button(page, "Save and requeue").click();
  await expect(notice(page)).toHaveText("Saved the payload of item 2 and requeued it.");
  await area(page, "Broken items").click();
  await expect(page.getByText("Nothing is broken")).toBeVisible();

  await area(page, "Queue processors").click();
  await expect(page.getByText("3 processed in all")).toBeVisible();
  expect([shop.recorded("n"), shop.recorded("ref")]).toEqual(["1 2 3", "9007199254740993"]);
  expectNoLoads();
});

test("the demo flows, its printed commands work, and its broken orders can be mended", async ({ page, ownServer }) => {
  const backroom = ownServer(["--demo"]);
  await backroom.start();
  await createUser(page, await printedLink(backroom));
  const expectNoLoads = await open(page, `${backroom.url}/queue-processors`);
  for (const processor of ["Orders", "Payments", "Receipts"]) {
    await expect(cell(page, processor, "Last 5 min")).not.toHaveText("0/s");
  }

  const commands = backroom.printed.filter((line) => line.includes("12.5"));
  expect(commands).toHaveLength(3);
  for (const command of commands) execSync(command, { stdio: "pipe" });
  await expect.poll(() => backroom.sql("select count(*) from orders where customer = 'me'")).toBe("3");

  await expect(cell(page, "Orders", "Broken")).not.toHaveText("0");
  await cell(page, "Orders", "Broken").getByRole("link").click();
  await listed(page).first().click();
  await page.getByText("Edit payload").click();
  await page.getByRole("textbox", { name: "Payload" }).fill('{"customer": "mended", "country": "GB", "total": 1}');
  await button(page, "Save and requeue").click();
  await expect.poll(() => backroom.sql("select count(*) from orders where customer = 'mended'")).toBe("1");
  expectNoLoads();
});
