// What holds for every page: accessibility, small screens, users' text, keys and the live mark.
import type { Locator, Page, Request } from "@playwright/test";
import { area, button, card, cell, createUser, expect, field, link, listed, notice, open, row, stepToChange, tab, test } from "../support/fixtures";
import { Shop } from "../support/shop";
import { expectSound } from "../support/soundness";
import { MARKUP, emptyPages, fill } from "../support/tour";

/** Goes to an address as a link does, and waits until all that the page loads is there. */
async function follow(page: Page, url: string): Promise<void> {
  const pending = new Set<unknown>();
  const started = (request: Request) => request.url().endsWith("/console/call") && pending.add(request);
  const ended = (request: Request) => pending.delete(request);
  page.on("request", started).on("requestfinished", ended);
  await page.evaluate((href) => {
    const anchor = document.body.appendChild(Object.assign(document.createElement("a"), { href }));
    anchor.click();
    anchor.remove();
  }, url);
  await expect(page).toHaveURL(url);
  const isLoaded = async () => {
    await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));
    return pending.size === 0;
  };
  await expect.poll(isLoaded, { intervals: [20] }).toBe(true);
  page.off("request", started).off("requestfinished", ended);
}

for (const state of ["empty", "full"]) {
  test(`${state} pages pass axe and fit, and follow each other with no page load`, async ({ page, ownServer }) => {
    test.setTimeout(360_000);
    const backroom = ownServer();
    await backroom.start();
    await createUser(page, backroom.invite("administrator"));
    const urls = state === "full" ? await fill(backroom) : emptyPages(backroom);
    const expectNoLoads = await open(page, `${backroom.url}/alerts`);
    for (const url of urls) {
      await follow(page, url);
      await expect(page.getByRole("alert"), url).toHaveCount(0);
      await expectSound(page);
    }
    expectNoLoads();
  });
}

test("the pages before signing in pass axe and fit", async ({ page, backroom }) => {
  for (const url of [`${backroom.url}/sign-in`, backroom.invite("observer")]) {
    await open(page, url);
    await expectSound(page);
  }
});

test("a menu, a question and a secret pass axe and fit", async ({ administrator: page, backroom, shop }) => {
  await open(page, `${backroom.url}/queue-processors`);
  await page.getByLabel(`More for ${shop.name}`, { exact: true }).click();
  await expectSound(page);
  await open(page, `${backroom.url}/administration/users`);
  await button(page, "Make a link").click();
  await expect(button(notice(page), "Copy")).toBeInViewport({ ratio: 1 });
  await expectSound(page);
  await page.getByRole("button", { name: /^Remove / }).first().press("Enter");
  await expect(page.getByRole("dialog")).toBeInViewport({ ratio: 1 });
  await expectSound(page);
});

test("every page hydrates, and markup stays text on the server and in the browser", async ({ page, ownServer }) => {
  test.slow();
  const backroom = ownServer();
  await backroom.start();
  await createUser(page, backroom.invite("administrator"), MARKUP);
  const urls = await fill(backroom, MARKUP);
  for (const go of [open, follow]) {
    for (const url of urls) {
      await go(page, url);
      await expect(page.locator("img, [onerror]"), url).toHaveCount(0);
      if (!/(overview|thresholds|channels|cleared|logging|new-queue-processor|new-job-scheduler|new-listener|work)$/.test(url)) {
        await expect(page.getByRole("main"), url).toContainText(MARKUP);
      }
    }
  }
  await follow(page, urls.find((url) => /queue-processors\/[^/]+$/.test(url)) ?? "");
  await stepToChange(page.getByRole("figure").first(), MARKUP);
  await expect(page.locator("img, [onerror]")).toHaveCount(0);
});

async function tabTo(page: Page, target: Locator): Promise<void> {
  await expect(target).toBeVisible();
  for (let presses = 0; presses < 100; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) return;
    await page.keyboard.press("Tab");
  }
  throw new Error(`Tab does not reach ${String(target)}`);
}

test("the main tasks need only the keyboard", async ({ operator: page, backroom, shop }) => {
  const press = async (target: Locator, key = "Enter") => {
    await tabTo(page, target);
    await page.keyboard.press(key);
  };
  const ids = await shop.breakItems(3);
  const expectNoLoads = await open(page, `${backroom.url}/overview`);
  await page.keyboard.type("gq");
  await expect(row(page, shop.name)).toBeVisible();
  await page.keyboard.type(`/${shop.name}`);
  await press(button(page, `Disable ${shop.name}`));
  await expect(button(page, `Enable ${shop.name}`)).toBeFocused();
  await page.keyboard.press("Enter");
  await expect(cell(page, shop.name, "State")).toHaveText("Running");
  await press(page.getByLabel(`More for ${shop.name}`, { exact: true }));
  await press(link(page, "View data flow"));
  await press(tab(page, "Broken"));

  await press(field(page, `Select item ${ids[0]}`), "Space");
  await press(button(page, "Remove selected"));
  await press(button(page, "Remove 1 item"));
  await expect(listed(page)).toHaveText(ids.slice(1));
  await press(card(page, "Causes").locator("summary"));
  await press(link(card(page, "Causes"), /^Change payloads/));
  await tabTo(page, field(page, "Field"));
  await page.keyboard.type("country");
  await page.keyboard.press("Tab");
  await page.keyboard.type("GB\n");
  await press(button(page, "Change and requeue 2 items"));
  await expect(notice(page)).toContainText("2 items");
  await expect.poll(() => shop.count()).toBe(2);
  expectNoLoads();
});

test("markup in names, keys, errors and payloads stays text", { tag: "@base-path" }, async ({ operator: page, backroom }) => {
  const markup = "</title></textarea></script><img src=x onerror=alert(1)>&amp;";
  const shop = new Shop(backroom, `<img src=x onerror=alert(1)> "é" &lt; + ?#`, markup);
  const [id] = shop.queue([JSON.stringify({ country: markup })], markup);
  await shop.untilBroken([id]);

  const expectText = async () => {
    await expect(page.getByRole("main")).toContainText(markup);
    await expect(page.locator("img")).toHaveCount(0);
  };
  const expectEditor = () => expect(page.locator("textarea")).toHaveValue(`{\n  "country": "${markup}"\n}`);
  await open(page, shop.item(id));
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

test("keys, and a filter that is kept in the address", { tag: "@base-path" }, async ({ operator: page, backroom, shop }) => {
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
  await area(page, "Queue processors").click();
  await expect(page.getByRole("searchbox")).toHaveValue("");
  await page.getByRole("searchbox").fill("is:broken");
  await expect(row(page, other.name)).toBeVisible();
  await expect(row(page, shop.name)).toHaveCount(0);
});

test.describe(() => {
  test.use({ expectedErrors: /ERR_CONNECTION_REFUSED|ERR_INCOMPLETE_CHUNKED_ENCODING/ });

  test("a lost connection shows, and heals", { tag: "@base-path" }, async ({ page, ownServer }) => {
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
