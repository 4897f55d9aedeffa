// Finding items, acting on those that wait, and one item's page.
import { button, card, choose, expect, field, hydrated, link, listed, notice, open, row, search, tab, test } from "../support/fixtures";

test("search by id, key, error and payload value", { tag: "@base-path" }, async ({ operator: page, shop }) => {
  const odd = `50%25 + "more" & it's #1`;
  const [plain] = shop.queue(['{"country": "UK", "customer": {"country": "DE"}}'], "customer-42");
  const [strange] = shop.queue([JSON.stringify({ country: "UK", note: odd })], odd);
  const [negative] = shop.queue(['{"country": "DE", "total": -5}']);
  await shop.untilBroken([plain, strange, negative]);
  const expectNoLoads = await open(page, shop.page());
  const oddSearch = `note = ${JSON.stringify(odd)}`;
  for (const [text, id] of [
    [`id:${negative}`, negative],
    ["key:customer-42", plain],
    ['error:"check constraint"', negative],
    [`key:${JSON.stringify(odd)}`, strange],
    ['customer.country = "DE"', plain],
    [oddSearch, strange],
  ]) {
    await search(page, text);
    await expect(listed(page), text).toHaveText([id]);
  }
  await search(page, 'error:"unclosed');
  await expect(page.getByRole("alert")).toContainText("is not closed");
  await page.goBack();
  expectNoLoads();

  for (const step of [() => hydrated(page), () => page.reload()]) {
    await step();
    await expect(page.getByRole("searchbox")).toHaveValue(oddSearch);
    await expect(listed(page)).toHaveText([strange]);
  }
  await hydrated(page);
  await link(page, "Requeue all that match").click();
  await expect(card(page, "Which items")).toContainText(oddSearch);
  await expect(button(page, "Requeue 1 item")).toBeVisible();
  await page.goBack();
  await expect(page.getByRole("searchbox")).toHaveValue(oddSearch);
  await page.goBack();
  await expect(page.getByRole("searchbox")).toHaveValue('customer.country = "DE"');
  await expect(listed(page)).toHaveText([plain]);
});

test("run now, reschedule and cancel", async ({ operator: page, shop }) => {
  const ids = shop.queueMany(3, "jsonb_build_object('country', 'DE', 'n', n)", "run_at => now() + '2h'");
  const expectNoLoads = await open(page, shop.page("scheduled"));
  await link(page, ids[0]).click();
  await expect(card(page, "State")).toContainText("Its time has not come.");
  await button(page, "Run now").click();
  await expect(card(page, "State").locator(".badge")).toHaveText("Processed");

  await page.goBack();
  await field(page, `Select item ${ids[1]}`).check();
  await button(page, "Reschedule selected").click();
  await field(page, "Run at").fill("2099-01-31 09:00 UTC");
  await button(page, "Reschedule 1 item").click();
  await expect(row(page, ids[1]).locator("time")).toHaveAttribute("datetime", "2099-01-31T09:00:00Z");

  await field(page, `Select item ${ids[2]}`).check();
  await button(page, "Cancel selected").click();
  await button(page, "Cancel 1 item").click();
  await expect(listed(page)).toHaveText([ids[1]]);
  await link(page, "Run all").click();
  await button(page, "Run 1 item now").click();
  await expect.poll(() => shop.recorded("n")).toBe("1 2");
  await tab(page, "Broken").click();
  await expect(listed(page)).toHaveText([ids[2]]);
  expectNoLoads();
});

test("a disabled processor's whole queue is removed, and one item restored", async ({ operator: page, shop }) => {
  shop.operate("disable");
  shop.queueMany(2500, `'{"country": "DE"}'`);
  const expectNoLoads = await open(page, shop.page("ready"));
  await expect(card(page, "Items")).toContainText("The processor is disabled.");
  await choose(card(page, "Items"), "Remove all");
  await button(page, "Remove 2,500 items").click();
  await expect(page.getByText("Nothing is waiting")).toBeVisible();

  await button(page, `Enable ${shop.name}`).click();
  await tab(page, "Removed").click();
  await listed(page).first().click();
  await button(page, "Restore").click();
  await expect(card(page, "State").locator(".badge")).toHaveText("Processed");
  expect(shop.count()).toBe(1);
  expectNoLoads();
});

test("a test item has a timeline, and says what queued it", async ({ operator: page, shop, backroom }) => {
  backroom.apply(`
    [activity.forward]
    sql = "select backroom.enqueue('${shop.name}', $1)"
    [queue_processor.Forward]
    activity = "forward"`);
  const expectNoLoads = await open(page, shop.url());
  await link(page, "Queue an item").click();
  await field(page, "Payload").fill('{"country": "UK"}');
  await field(page, "Key").fill("trial");
  await button(page, "Queue it").click();
  await expect(notice(page)).toContainText("Queued item");
  await expect(card(page, "Timeline").locator("strong")).toHaveText(["Broke", "Attempt 1 failed", "Queued"]);
  await expect(card(page, "Timeline")).toContainText("on first");
  await expect(card(page, "State")).toContainText(/Queued by\s*The user user-\d+/);

  const parent = backroom.run(["enqueue", "Forward", '{"country": "UK"}']);
  await link(page, "All with this cause").click();
  await expect(listed(page)).toHaveCount(2);
  await listed(page).last().click();
  await link(page, `Item ${parent} of Forward`).click();
  await expect(card(page, "Timeline")).toContainText("Processed");
  expectNoLoads();
});

test("a long search goes on by itself until it has looked at every item", async ({ operator: page, shop, backroom }) => {
  shop.operate("disable");
  backroom.run(["enqueue", shop.name, "-"], Array.from({ length: 60_000 }, (_, n) => `{"n": ${n}}`).join("\n"));
  const [last] = shop.queue(['{"n": "needle"}']);
  const expectNoLoads = await open(page, shop.page("ready"));
  await search(page, "n = needle");
  await expect(listed(page)).toHaveText([last]);
  await expect(page.getByRole("progressbar", { name: "Searched" })).toBeHidden();

  await search(page, "");
  await choose(card(page, "Items"), "Remove all");
  await page.getByRole("button", { name: /^Remove .* items$/ }).click();
  await page.locator("tbody tr, .empty").first().hover();
  await expect(page.getByText("Nothing is waiting")).toBeVisible();
  expectNoLoads();
});
