// Signing in, one-time links, and what each role is shown.
import { PASSWORD, button, createUser, enter, expect, hydrated, notice, open, test } from "../support/fixtures";

test.use({ expectedErrors: /status of 40[134]/ });

test("a link works once, and signing in leads back to the page that was asked for", { tag: "@base-path" }, async ({ page, backroom, shop }) => {
  const link = backroom.invite("operator");
  const name = await createUser(page, link);
  await button(page, "Sign out").click();
  await page.goto(link);
  await expect(notice(page)).toContainText("This link has been used or has expired");

  await page.goto(shop.page("scheduled"));
  await enter(page, name, "not the password");
  await expect(notice(page)).toHaveText("The name or the password is wrong.");
  await enter(page, name.toUpperCase(), PASSWORD);
  await expect(page).toHaveURL(shop.page("scheduled"));
  await hydrated(page);

  backroom.run(["user", "remove", name]);
  await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible();
});

test("an observer reads everything and is offered no control", async ({ page, backroom, shop }) => {
  const [id] = await shop.breakItems(1);
  const trace = /\d+/.exec(backroom.run(["trace", "start", shop.name]))?.[0];
  await createUser(page, backroom.invite("observer"));
  const main = page.getByRole("main");
  const controls = main.locator("form[method=post], button:not(.copy *), textarea, [type=checkbox], a[href*='action=']:not([href*='action=export'])");
  for (const url of [`${backroom.url}/queue-processors`, shop.page(), shop.item(id)]) {
    await open(page, url);
    await expect(main).toContainText("violates foreign key constraint");
    await expect(controls).toHaveCount(0);
  }
  const paths = [
    ...["overview", "broken-items", "bulk-actions", "bulk-actions/new?state=broken&action=remove", "new-queue-processor"],
    ...["nodes", "traces", `traces/${trace}`, "alerts", "alerts/thresholds", "alerts/channels"],
    ...["", "/logging", "/users", "/tokens"].map((tab) => `administration${tab}`),
  ];
  for (const url of [shop.url(), shop.url("rule"), shop.url("new-item"), ...paths.map((path) => `${backroom.url}/${path}`)]) {
    await page.goto(url);
    await expect(page.getByRole("heading", { level: 1 })).toBeVisible();
    await expect(controls, url).toHaveCount(0);
  }
});

test("a form that an observer posts is refused, and audited", { tag: "@base-path" }, async ({ page, backroom, shop }) => {
  const [id] = await shop.breakItems(1);
  const name = await createUser(page, backroom.invite("operator"));
  await open(page, shop.item(id));
  await page.getByText("Edit payload").click();
  await page.getByRole("textbox", { name: "Payload" }).fill('{"country": "GB"}');
  backroom.sql(`update backroom.users set role = 'observer' where name = '${name}'`);
  await button(page, "Save and requeue").click();
  await expect(notice(page)).toContainText("observer");

  const posted = page.waitForResponse(/console\/forms/);
  await page.locator(".editor form").evaluate((form: HTMLFormElement) => form.submit());
  expect((await posted).status()).toBe(403);
  await expect(notice(page)).toContainText("observer");
  await hydrated(page);
  await expect(page).toHaveURL(shop.item(id));
  await expect(page.locator(".json")).toContainText('"UK"');
  expect(backroom.sql(`select count(*) from backroom.audit where actor like '%${name}' and not allowed`)).toBe("2");
});

test("an unknown page, processor or item says so", async ({ operator: page, backroom, shop }) => {
  for (const [url, text] of [
    [`${backroom.url}/nowhere`, "There is no page at this address"],
    [`${backroom.url}/queue-processors/nobody`, 'There is no queue processor named "nobody"'],
    [shop.item("999999"), "item 999999"],
  ]) {
    expect((await page.goto(url))?.status()).toBe(404);
    await hydrated(page);
    await expect(page.getByRole("alert")).toContainText(text);
  }
});
