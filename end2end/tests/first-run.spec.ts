// A newcomer's whole path, on a new installation.
import { execSync } from "node:child_process";
import { publishQuestion } from "../support/kyc";
import { Shop } from "../support/shop";
import { PASSWORD, area, button, card, cell, createUser, enter, expect, link, listed, notice, open, rowWith, test } from "../support/fixtures";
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

test("the demo flows, its printed commands work, and its tour can be followed", async ({ page, ownServer }) => {
  test.slow();
  const backroom = ownServer(["--demo"]);
  const until = (query: string, value = "t") => expect.poll(() => backroom.sql(`select ${query}`), { timeout: 90_000 }).toBe(value);
  const tour = async (title: string) => {
    await open(page, `${backroom.url}/overview`);
    await link(card(page, "Things to try"), title).click();
  };
  await backroom.start();
  await createUser(page, await printedLink(backroom));
  await until("exists (select from backroom.case_history where text like '%passed its deadline%') and exists (select from kyc.fsf_changetracker)");

  const commands = backroom.printed.filter((line) => line.includes("My Example"));
  expect(commands).toHaveLength(4);
  for (const command of commands) execSync(command, { stdio: "pipe" });
  await until("count(*) from kyc.questionnaires where customer = 'mine'", "4");

  await tour("Mend an event");
  await listed(page).first().click();
  await page.getByText("Edit payload").click();
  await page.getByRole("textbox", { name: "Payload" }).fill('{"type": "review-requested", "customer": "mine"}');
  await button(page, "Save and requeue").click();
  await until("count(*) from kyc.reviews where customer = 'mine'", "1");

  await tour("Publish a regulation");
  await publishQuestion(page, "Where is tax paid?");
  await expect(page.getByText("Every case in flight is on the latest regulations.")).toBeVisible({ timeout: 90_000 });

  await tour("Take the document system down");
  await expect(page.getByRole("main")).toContainText("DemoDocumentSystemDown");
  backroom.run(["setting", "set", "DemoDocumentSystemDown", "true"]);
  await until("exists (select from backroom.items where processor = 'RNGDMSOutboundSync' and state = 'broken')");
  await open(page, `${backroom.url}/broken-items`);
  await expect(rowWith(card(page, "Causes"), "the document system is down")).toHaveCount(1);
});
