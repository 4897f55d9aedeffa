// The server-rendered console, whose forms work on their own.
import { button, card, cell, choose, expect, field, link, listed, notice, search, tab, test } from "../support/fixtures";

test.use({ javaScriptEnabled: false, expectedErrors: /status of 400|preloaded/ });

test("disable, enable, edit, requeue and remove", { tag: "@base-path" }, async ({ operator: page, shop, backroom }) => {
  const ids = await shop.breakItems(3);
  await page.goto(`${backroom.url}/queue-processors`);
  await button(page, `Disable ${shop.name}`).click();
  await expect(notice(page)).toContainText(`Disabled "${shop.name}"`);
  await expect(cell(page, shop.name, "State")).toHaveText("Disabled");
  await button(page, `Enable ${shop.name}`).click();

  await cell(page, shop.name, "Broken").getByRole("link").click();
  await button(page, "Requeue selected").click();
  await expect(page.getByText("Nothing is selected")).toBeVisible();
  await page.goBack();
  await page.getByLabel(`Select item ${ids[1]}`, { exact: true }).check();
  await button(page, "Remove selected").click();
  await button(page, "Remove 1 item").click();
  await expect(notice(page)).toHaveText("Removed 1 item.");

  await page.getByRole("link", { name: ids[0], exact: true }).click();
  for (const [payload, answer] of [
    ["{oops", "not valid JSON"],
    ['{"n": 7,\n"country": "GB"}', "and requeued it"],
  ]) {
    await page.getByText("Edit payload").click();
    await page.getByRole("textbox", { name: "Payload" }).fill(payload);
    await button(page, "Save and requeue").click();
    await expect(notice(page)).toContainText(answer);
  }
  await page.goto(shop.page());
  await expect(listed(page)).toHaveText([ids[2]]);
  await expect.poll(() => shop.recorded("n")).toBe("7");
});

test("search, change payloads, override, queue, trace and make a token", { tag: "@base-path" }, async ({ administrator: page, shop, backroom }) => {
  const ids = await shop.breakItems(3);
  await page.goto(shop.page());
  await search(page, "n >= 1");
  await expect(listed(page)).toHaveText(ids.slice(1));
  await choose(card(page, "Items"), "Change all that match");
  await field(page, "Field").fill("country");
  await field(page, "New value").fill("GB");
  await button(page, "Preview").click();
  await button(page, "Change and requeue 2 items").click();
  await expect(listed(page)).toHaveText([ids[0]]);

  await tab(page, "Rule").click();
  await field(page, "threads").fill("7");
  await button(page, "Save").click();
  await expect(card(page, "Overrides").getByRole("rowheader")).toHaveText(["threads"]);
  await link(page, "Queue an item").click();
  await field(page, "Payload").fill('{"country": "DE"}');
  await button(page, "Queue it").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(/^Item \d+$/);
  await expect.poll(() => shop.count()).toBe(3);

  await link(page, shop.name).click();
  await button(page, `Trace ${shop.name}`).click();
  await button(page, "Stop").click();
  await expect(notice(page)).toContainText("Stopped trace");

  await page.goto(`${backroom.url}/administration/users`);
  await button(page, "Make a link").click();
  await expect(notice(page).locator("pre")).toContainText(`${backroom.url}/setup?token=`);
  await tab(page, "Tokens").click();
  await field(page, "Name").fill("plain");
  await button(page, "Create").click();
  await expect(notice(page).locator("pre")).not.toBeEmpty();
  await button(page, "Revoke plain").click();
  await button(page.getByRole("dialog"), "Revoke").click();
  await expect(notice(page)).toHaveText('Revoked the token "plain".');
});
