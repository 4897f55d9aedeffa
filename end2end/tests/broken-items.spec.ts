// Requeueing, removing and editing broken items.
import { area, button, callout, card, choose, createUser, download, expect, field, letGo, link, listed, notice, open, rowWith, tab, test } from "../support/fixtures";
import { Shop } from "../support/shop";

test("one, a selection, and all", { tag: "@base-path" }, async ({ operator: page, shop, backroom }) => {
  const country = shop.name;
  const ids = await shop.breakItems(60, country);
  const expectNoLoads = await open(page, shop.page());
  const rows = listed(page);
  await expect(rows).toHaveCount(50);
  await page.getByRole("link", { name: "Next page" }).click();
  await expect(rows).toHaveCount(10);
  await page.goBack();
  await expect(rows).toHaveCount(50);

  backroom.sql(`insert into countries values ('${country}')`);
  await button(page, `Requeue item ${ids[0]}`).click();
  await expect(notice(page)).toHaveText("Requeued 1 item.");
  await expect.poll(() => shop.recorded("n")).toBe("0");

  await expect(button(page, "Remove selected")).toBeHidden();
  await page.getByLabel(`Select item ${ids[1]}`, { exact: true }).click();
  await page.getByLabel(`Select item ${ids[4]}`, { exact: true }).click({ modifiers: ["Shift"] });
  await button(page, "Remove selected").click();
  await button(page, "Remove 4 items").click();
  await expect(notice(page)).toHaveText("Removed 4 items.");
  await expect(rows.first()).toContainText(ids[5]);

  await page.getByLabel("Select this page").click();
  await button(page, "Requeue selected").click();
  await button(page, "Requeue 50 items").click();
  await expect(notice(page)).toHaveText("Requeued 50 items.");

  await choose(card(page, "Items"), "Remove all");
  await expect(button(page, "Remove 5 items")).toBeVisible();
  await link(page, "Back").click();
  await link(page, "Requeue all").click();
  await button(page, "Requeue 5 items").click();
  await expect(page.getByText("Nothing is broken")).toBeVisible();
  await expect.poll(() => shop.recorded("n").split(" ").length).toBe(56);
  expectNoLoads();
});

test("the list follows new breakage, but not under a selection or the pointer", async ({ operator: page, shop }) => {
  const expectNoLoads = await open(page, shop.page());
  const [first] = await shop.breakItems(1);
  await page.getByLabel(`Select item ${first}`).click();
  await shop.breakItems(2);
  await expect(page.getByRole("link", { name: "Broken 3" })).toBeVisible();
  await expect(listed(page)).toHaveCount(1);

  await page.getByLabel(`Select item ${first}`).click();
  await letGo(page);
  await expect(listed(page)).toHaveCount(3);

  await listed(page).first().hover();
  const place = await listed(page).first().boundingBox();
  await shop.untilBroken(shop.queue(['{"total": -1}']));
  await expect(link(page, "Broken 4")).toBeVisible();
  // Two more seconds of the stream give each part its chance to load again.
  const age = page.locator("tbody time").last();
  for (let turn = 0; turn < 2; turn++) await expect(age).not.toHaveText(await age.innerText());
  await expect(listed(page)).toHaveCount(3);
  expect(await listed(page).first().boundingBox()).toEqual(place);
  await letGo(page);
  await expect(card(page, "Causes").locator(".count")).toHaveText(["3", "1"]);
  await choose(card(page, "Items"), "Remove all");
  await button(page, "Remove 4 items").click();
  await expect(notice(page)).toHaveText("Removed 4 items.");
  expectNoLoads();
});

test("a bad edit is refused and kept, and a good one keeps the original", async ({ operator: page, shop }) => {
  const [id] = await shop.breakItems(1);
  const expectNoLoads = await open(page, shop.item(id));
  const editor = page.getByRole("textbox", { name: "Payload" });
  await page.getByText("Edit payload").click();
  for (const [text, cause] of [
    ['{"country": GB}', "not valid JSON: expected value at line 1 column 13"],
    ['{"country": "\\u0000"}', "\\u0000 cannot be converted"],
  ]) {
    await editor.fill(text);
    await button(page, "Save").click();
    await expect(notice(page)).toContainText(cause);
    await expect(editor).toHaveValue(text);
  }

  await editor.fill('{"country": "GB", "price": 0.10000000000000000001}');
  await button(page, "Save").click();
  await page.getByText("Original payload").click();
  await expect(page.locator(".json")).toHaveText([/"GB".*0\.10000000000000000001/, /"UK"/]);

  await link(page, "Remove").click();
  await button(page, "Remove 1 item").click();
  await expect(page.getByText("Nothing is broken")).toBeVisible();
  expectNoLoads();
});

test("an alert leads to the cause, and clears once that is mended", async ({ page, ownServer }) => {
  const backroom = ownServer();
  await backroom.start();
  await createUser(page, backroom.invite("operator"));
  const expectNoLoads = await open(page, page.url());
  await expect(callout(page, "Nothing needs a person.")).toBeVisible();
  const shop = new Shop(backroom);
  await shop.breakItems(3, "FR");
  await link(callout(page, `3 items broke in "${shop.name}"`), "Mend them").click();
  await expect(card(page, "Cause")).toContainText("Key (country)=(FR) is not present");

  backroom.sql("insert into countries values ('FR')");
  await link(card(page, "Cause"), /^Requeue 3 items/).click();
  await button(page, "Requeue 3 items").click();
  await expect(page.getByText("Nothing is broken")).toBeVisible();
  await area(page, "Overview").click();
  await expect(callout(page, "Nothing needs a person.")).toBeVisible();
  expectNoLoads();
});

test("5,000 items with three causes are led to an empty list", async ({ operator: page, shop, backroom }) => {
  test.slow();
  const broken = [
    ...shop.queueMany(3000, `jsonb_build_object('country', '${shop.name}', 'total', n)`),
    ...shop.queueMany(1500, "jsonb_build_object('country', 'DE', 'total', n || ' euros')"),
    ...shop.queueMany(500, "jsonb_build_object('country', 'DE', 'total', -n)", "key => 'refund-' || n"),
  ];
  shop.queueMany(7, `'{"country": "DE"}'`, "key => 'refund-' || n");
  await shop.untilBroken(broken);
  const expectNoLoads = await open(page, shop.page());
  const causes = card(page, "Causes");
  await expect(causes.locator(".count")).toHaveText(["3,000", "1,500", "500"]);

  await rowWith(causes, "foreign key").getByRole("button", { name: "Try one first" }).click();
  await link(callout(page, "It failed again"), "Back to the cause").click();
  backroom.sql(`insert into countries values ('${shop.name}')`);
  await page.getByRole("button", { name: "Try one first" }).click();
  await link(callout(page, "It was processed this time."), "Requeue the other 2,999 items").click();
  await button(page, "Requeue 2,999 items").click();
  await expect(causes.locator(".count")).toHaveText(["1,500", "500"]);

  await choose(rowWith(causes, "invalid input"), "Change payloads");
  await expect(card(page, "The change")).toContainText("euros");
  await field(page, "Field").fill("total");
  await field(page, "New value").fill("12.50");
  await button(page, "Preview").click();
  await expect(page.locator("del").first()).toContainText("euros");
  await expect(page.locator("ins").first()).toContainText('"total": 12.50');
  await button(page, "Change and requeue 1,500 items").click();
  await expect(causes.locator(".count")).toHaveText(["500"]);

  await choose(rowWith(causes, "check constraint"), "Remove");
  await expect(callout(page, "It releases 7 blocked items.")).toBeVisible();
  await button(page, "Remove 500 items").click();
  await expect(page.getByText("Nothing is broken")).toBeVisible();
  await expect.poll(() => shop.count(), { timeout: 60_000 }).toBe(4507);

  await callout(page, "Removed 500 items. Released 7 items").getByRole("button", { name: "Undo" }).click();
  await expect(causes.locator(".count")).toHaveText(["500"]);
  await choose(card(page, "Items"), "Remove all");
  await button(page, "Remove 500 items").click();
  await expect(page.getByText("Nothing is broken")).toBeVisible();
  await tab(page, "Removed").click();
  await expect(listed(page)).toHaveCount(50);
  expectNoLoads();
});

test("a paced requeue pauses when its items break again, resumes, and is cancelled", async ({ operator: page, shop, backroom }) => {
  await shop.breakItems(400, shop.name);
  const expectNoLoads = await open(page, shop.page());
  await link(page, "Requeue all").click();
  await field(page, "Pace").fill("quickly");
  await button(page, "Requeue 400 items").click();
  await expect(notice(page)).toContainText("quickly");
  await field(page, "Pace").fill("5/s");
  await button(page, "Requeue 400 items").click();
  const action = callout(page, "at 5/s");
  await expect(action).toContainText(/and paused: \d+ of the last \d+ .* failed again/);

  backroom.sql(`insert into countries values ('${shop.name}')`);
  const before = Number(await action.getByRole("progressbar").getAttribute("value"));
  await action.getByRole("button", { name: /^Resume bulk/ }).click();
  await expect.poll(async () => Number(await action.getByRole("progressbar").getAttribute("value"))).toBeGreaterThan(before);
  await action.getByRole("button", { name: "Cancel" }).click();
  await expect(action).toContainText("and was stopped.");
  expect(shop.count()).toBeGreaterThan(0);
  expect(shop.count()).toBeLessThan(400);
  await area(page, "Broken items").click();
  await link(page, "Bulk actions").click();
  await expect(page.getByRole("heading", { name: "Bulk actions" })).toBeVisible();
  await expect(action).toContainText("and was stopped.");
  expectNoLoads();
});

test("downloads keep a formula as text, and a long number whole", { tag: "@base-path" }, async ({ operator: page, shop }) => {
  const ids = shop.queue(['{"country": "UK", "ref": 9007199254740993}'], "=SUM(A1:A9)");
  await shop.untilBroken(ids);
  await shop.breakItems(60);
  const expectNoLoads = await open(page, shop.page());
  await choose(card(page, "Items"), "Export all");
  await expect(card(page, "Export 61 items")).toBeVisible();
  const [csv, lines] = [await download(page, "CSV"), await download(page, "JSON Lines")];
  expect(csv.name).toMatch(/\.csv$/);
  expect(csv.text).toContain(",'=SUM(A1:A9),");
  expect(lines.name).toMatch(/\.jsonl$/);
  expect(lines.text.trim().split("\n").map((line) => JSON.parse(line) as unknown)).toHaveLength(61);
  for (const file of [csv, lines]) expect(file.text).toContain("9007199254740993");
  expectNoLoads();
});
