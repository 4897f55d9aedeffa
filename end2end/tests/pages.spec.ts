// What holds for every page: accessibility, small screens, users' text, keys and the live mark.
import AxeBuilder from "@axe-core/playwright";
import { button, cell, createUser, expect, open, row, test } from "../support/fixtures";
import { Shop } from "../support/shop";

for (const [colorScheme, width] of [["light", 1280], ["dark", 390]] as const) {
  test(`pages pass axe and fit, ${colorScheme} at ${width} px`, async ({ operator: page, backroom, shop }) => {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    const [id] = shop.queue(['{"country": "UK", "lines": [{"sku": "A"}]}', "{}"], "customer");
    await shop.untilBroken([id]);
    const lists = ["broken", "blocked", "ready"].map((state) => shop.page(state));
    const others = ["queue-processors", "sign-in"].map((path) => `${backroom.url}/${path}`);
    for (const url of [...lists, `${shop.page()}/${id}`, ...others, backroom.invite("observer")]) {
      await open(page, url);
      const { violations } = await new AxeBuilder({ page }).analyze();
      expect(violations.map(({ id, nodes }) => `${url} ${id}: ${nodes[0].html}`)).toEqual([]);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), url).toBe(width);
    }
  });
}

test("markup in names, keys, errors and payloads stays text", async ({ operator: page, backroom }) => {
  const markup = "</title></textarea></script><img src=x onerror=alert(1)>&amp;";
  const shop = new Shop(backroom, `<img src=x onerror=alert(1)> "é" &lt; + ?#`, markup);
  const [id] = shop.queue([JSON.stringify({ country: markup })], markup);
  await shop.untilBroken([id]);

  const expectText = async () => {
    await expect(page.getByRole("main")).toContainText(markup);
    await expect(page.locator("img")).toHaveCount(0);
  };
  const expectEditor = () => expect(page.locator("textarea")).toHaveValue(`{\n  "country": "${markup}"\n}`);
  await open(page, `${shop.page()}/${id}`);
  await expectText();
  await expectEditor();
  await open(page, shop.page());
  await expect(page).toHaveTitle(`${shop.name} · Backroom`);
  await expectText();

  const expectNoLoads = await open(page, `${backroom.url}/queue-processors`);
  await expectText();
  await cell(page, shop.name, "Broken").getByRole("link").click();
  await page.getByRole("link", { name: id, exact: true }).click();
  await expectEditor();
  await expectText();
  expectNoLoads();
});

test("keys, and a filter that is kept in the address", async ({ operator: page, backroom, shop }) => {
  const other = new Shop(backroom, "Invoices & 50 more");
  await other.breakItems(1);
  const expectNoLoads = await open(page, shop.page());
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Keys" })).toBeVisible();
  await page.keyboard.press("Escape");
  await page.keyboard.type("gq");
  await expect(row(page, shop.name)).toBeVisible();
  await page.keyboard.type("/invoices & 50");
  await expect(page.getByRole("rowheader")).toHaveText([/^Invoices/]);
  expectNoLoads();

  await open(page, page.url());
  await expect(page.getByRole("searchbox")).toHaveValue("invoices & 50");
  await expect(page.getByRole("rowheader")).toHaveCount(1);
  await page.getByRole("link", { name: /^Broken items/ }).click();
  await expect(page.getByRole("searchbox")).toHaveValue("is:broken");
  await expect(row(page, other.name)).toBeVisible();
  await expect(row(page, shop.name)).toHaveCount(0);
});

test.describe(() => {
  test.use({ expectedErrors: /ERR_CONNECTION_REFUSED|ERR_INCOMPLETE_CHUNKED_ENCODING/ });

  test("a lost connection shows, and heals", async ({ page, ownServer }) => {
    const backroom = ownServer();
    await backroom.start();
    const shop = new Shop(backroom);
    await createUser(page, backroom.invite("operator"));
    const expectNoLoads = await open(page, `${backroom.url}/queue-processors`);
    await backroom.stop();
    await expect(page.locator(".connection")).toContainText("Reconnecting");
    await button(page, `Disable ${shop.name}`).click();
    await expect(page.locator(".notice")).toContainText("The server did not answer");

    await backroom.start();
    await shop.breakItems(1);
    await expect(cell(page, shop.name, "Broken")).toHaveText("1");
    await expect(page.locator(".connection")).toHaveText("Live");
    expectNoLoads();
  });
});
