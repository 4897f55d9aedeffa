// Users, tokens, settings, log categories and the audit log.
import { button, createUser, expect, field, notice, open, rowWith, search, tab, test } from "../support/fixtures";

test("a user is invited, given another role, and removed", { tag: "@base-path" }, async ({ administrator: page, backroom, browser }) => {
  const expectNoLoads = await open(page, `${backroom.url}/administration/users`);
  await field(page, "Role").selectOption("observer");
  await button(page, "Make a link").click();
  const guest = await browser.newPage();
  const name = await createUser(guest, await notice(page).locator("pre").innerText());
  await expect(guest.locator(".user")).toContainText("observer");

  await tab(page, "Tokens").click();
  await tab(page, "Users").click();
  await field(page, `Role of ${name}`).selectOption("operator");
  await button(page, `Save ${name}`).click();
  await expect(notice(page)).toHaveText(`"${name}" is now an operator.`);
  await guest.reload();
  await expect(guest.locator(".user")).toContainText("operator");
  await expect(field(page, `Role of ${name}`)).toHaveValue("operator");

  await button(page, `Remove ${name}`).click();
  await button(page.getByRole("dialog"), "Remove").click();
  await expect(field(page, `Role of ${name}`)).toHaveCount(0);
  await expect(guest.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await guest.close();
  expectNoLoads();
});

test("a token is copied, works, and is revoked", { tag: "@base-path" }, async ({ administrator: page, backroom, request }) => {
  const expectNoLoads = await open(page, `${backroom.url}/administration/tokens`);
  await field(page, "Name").fill("dashboard");
  await field(page, "Role").selectOption("observer");
  await button(page, "Create").click();
  const token = await notice(page).locator("pre").innerText();
  await button(notice(page), "Copy").click();
  await expect(button(notice(page), "Copied")).toBeVisible();
  await field(page, "Name").press("ControlOrMeta+v");
  await expect(field(page, "Name")).toHaveValue(token);

  const headers = { authorization: `Bearer ${token}` };
  const status = async () => (await request.get(`${backroom.url}/api/v1/queue-processors`, { headers })).status();
  expect(await status()).toBe(200);
  await button(page, "Revoke dashboard").click();
  await button(page.getByRole("dialog"), "Revoke").click();
  await expect(rowWith(page, "dashboard")).toHaveCount(0);
  await expect.poll(status).toBe(401);
  expectNoLoads();
});

test("a setting and a log level are changed, and the audit log has before and after", async ({ administrator: page, backroom, shop }) => {
  backroom.apply("[setting.shipping-fee]\nvalue = 4.9");
  const expectNoLoads = await open(page, `${backroom.url}/administration`);
  await field(page, "Value of shipping-fee").fill("6.5");
  await field(page, "Reason for shipping-fee").fill("Fuel costs more");
  await button(page, "Save shipping-fee").click();
  await expect(rowWith(page, "shipping-fee")).toContainText("Overridden: Fuel costs more");
  await expect(field(page, "Value of shipping-fee")).toHaveValue("6.5");
  expect(backroom.sql("select backroom.setting('shipping-fee')")).toBe("6.5");
  await button(page, "Reset shipping-fee").click();
  await expect(field(page, "Value of shipping-fee")).toHaveValue("4.9");

  await tab(page, "Log categories").click();
  await field(page, "Category").selectOption(`Queue processor ${shop.name}`);
  await button(page, "Raise").click();
  await expect(rowWith(page, shop.name)).toContainText("Each failed attempt");
  await rowWith(page, shop.name).getByRole("button", { name: "Back to normal" }).click();
  await expect(rowWith(page, "Each failed attempt")).toHaveCount(0);

  await tab(page, "Audit log").click();
  await search(page, "fuel costs");
  await expect(page.locator("tbody tr")).toHaveCount(1);
  await expect(page.locator("del")).toHaveText("4.9");
  await expect(page.locator("ins")).toHaveText("6.5");
  expectNoLoads();
});
