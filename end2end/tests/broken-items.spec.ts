// Requeueing, removing and editing broken items.
import { button, expect, notice, open, test } from "../support/fixtures";

test("one, a selection, and all", async ({ operator: page, shop, backroom }) => {
  const country = shop.name;
  const ids = await shop.breakItems(60, country);
  const expectNoLoads = await open(page, shop.page());
  const rows = page.locator("tbody tr");
  await expect(rows).toHaveCount(50);
  await page.getByRole("link", { name: "Next page" }).click();
  await expect(rows).toHaveCount(10);
  await page.goBack();
  await expect(rows).toHaveCount(50);

  backroom.sql(`insert into countries values ('${country}')`);
  await button(page, `Requeue item ${ids[0]}`).click();
  await expect(notice(page)).toHaveText("Requeued 1 item.");
  await expect.poll(() => shop.recorded("n")).toBe("0");

  await expect(button(page, "Remove selected")).toBeDisabled();
  await page.getByLabel(`Select item ${ids[1]}`, { exact: true }).click();
  await page.getByLabel(`Select item ${ids[4]}`, { exact: true }).click({ modifiers: ["Shift"] });
  await button(page, "Remove selected").click();
  await button(page, "Remove 4 items").click();
  await expect(notice(page)).toHaveText("Removed 4 items.");
  await expect(rows.first()).toContainText(ids[5]);

  await page.getByLabel("Select this page").click();
  await button(page, "Requeue selected").click();
  await expect(notice(page)).toHaveText("Requeued 50 items.");

  await button(page, "Remove all").click();
  await expect(button(page, "Remove all 5 items")).toBeVisible();
  await button(page, "Cancel").click();
  await button(page, "Requeue all").click();
  await button(page, "Requeue all 5 items").click();
  await expect(page.getByText("Nothing is broken")).toBeVisible();
  await expect.poll(() => shop.recorded("n").split(" ").length).toBe(56);
  expectNoLoads();
});

test("the list follows new breakage, but not under a selection", async ({ operator: page, shop }) => {
  const expectNoLoads = await open(page, shop.page());
  const [first] = await shop.breakItems(1);
  await page.getByLabel(`Select item ${first}`).click();
  await shop.breakItems(2);
  await expect(page.getByRole("link", { name: "broken 3" })).toBeVisible();
  await expect(page.locator("tbody tr")).toHaveCount(1);

  await page.getByLabel(`Select item ${first}`).click();
  await page.getByRole("heading", { level: 1 }).click();
  await expect(page.locator("tbody tr")).toHaveCount(3);
  await button(page, "Remove all").click();
  await button(page, "Remove all 3 items").click();
  await expect(notice(page)).toHaveText("Removed 3 items.");
  expectNoLoads();
});

test("a bad edit is refused and kept, and a good one keeps the original", async ({ operator: page, shop }) => {
  const [id] = await shop.breakItems(1);
  const expectNoLoads = await open(page, `${shop.page()}/${id}`);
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

  await button(page, "Remove").click();
  await button(page, "Remove 1 item").click();
  await expect(page.getByText("Nothing is broken")).toBeVisible();
  expectNoLoads();
});
