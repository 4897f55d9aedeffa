// The server-rendered console, whose forms work on their own.
import { button, cell, expect, notice, test } from "../support/fixtures";

test.use({ javaScriptEnabled: false, expectedErrors: /status of 400|preloaded/ });

test("disable, enable, edit, requeue and remove", async ({ operator: page, shop, backroom }) => {
  const ids = await shop.breakItems(3);
  await page.goto(`${backroom.url}/queue-processors`);
  await button(page, `Disable ${shop.name}`).click();
  await expect(notice(page)).toContainText(`Disabled "${shop.name}"`);
  await expect(cell(page, shop.name, "State")).toHaveText("Disabled");
  await button(page, `Enable ${shop.name}`).click();

  await cell(page, shop.name, "Broken").getByRole("link").click();
  await button(page, "Requeue selected").click();
  await expect(notice(page)).toHaveText("Requeued 0 items.");
  await page.getByLabel(`Select item ${ids[1]}`).check();
  await button(page, "Remove selected").click();
  await button(page, "Remove the selected items").click();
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
  await expect(page.locator("tbody th")).toHaveText([ids[2]]);
  await expect.poll(() => shop.recorded("n")).toBe("7");
});
