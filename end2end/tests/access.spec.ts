// Signing in, one-time links, and what each role is shown.
import { PASSWORD, button, createUser, enter, expect, hydrated, notice, open, test } from "../support/fixtures";

test.use({ expectedErrors: /status of 40[14]/ });

test("a link works once, and signing in leads back to the page that was asked for", async ({ page, backroom, shop }) => {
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
  await createUser(page, backroom.invite("observer"));
  for (const url of [`${backroom.url}/queue-processors`, shop.page(), `${shop.page()}/${id}`]) {
    await open(page, url);
    await expect(page.getByRole("main")).toContainText("violates foreign key constraint");
    await expect(page.getByRole("main").locator("button, textarea, [type=checkbox]")).toHaveCount(0);
  }
});

test("an unknown page, processor or item says so", async ({ operator: page, backroom, shop }) => {
  for (const [url, text] of [
    [`${backroom.url}/nowhere`, "There is no page at this address"],
    [`${backroom.url}/queue-processors/nobody`, 'There is no queue processor named "nobody"'],
    [`${shop.page()}/999999`, "This item is not broken"],
  ]) {
    expect((await page.goto(url))?.status()).toBe(404);
    await hydrated(page);
    await expect(page.getByText(text)).toBeVisible();
  }
});
