// An alert's life, from its threshold to a webhook.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { button, callout, card, expect, field, letGo, link, notice, open, rowWith, tab, test } from "../support/fixtures";

test("an alert is raised at its threshold, sent to a webhook, and clears", async ({ administrator: page, backroom, shop }) => {
  const received: string[] = [];
  const receiver = createServer((request, response) => void text(request).then((body) => response.end(String(received.push(body)))));
  await once(receiver.listen(0, "127.0.0.1").unref(), "listening");
  const expectNoLoads = await open(page, `${backroom.url}/alerts/thresholds`);
  await field(page, "Threshold of Slow item").fill("never");
  await button(page, "Save Slow item").click();
  await expect(notice(page)).toContainText("never");
  await button(page, "Turn off Slow item").click();
  await expect(rowWith(page, "Slow item").locator(".badge")).toHaveText("Off");
  await button(page, "Turn on Slow item").click();
  await field(page, "Alert").selectOption("Left stopped");
  await field(page, "Rule").selectOption(`Queue processor ${shop.name}`);
  await field(page, "Threshold").fill("1s");
  await button(page, "Add").click();
  await expect(field(page, `Threshold of Left stopped, for ${shop.name}`)).toHaveValue("1s");

  shop.operate("disable");
  await tab(page, "Open").click();
  const alert = callout(page, `"${shop.name}" has been disabled`);
  await expect(alert).toContainText("Let it run again");

  await tab(page, "Channels").click();
  await field(page, "Activity").fill("on-call");
  await field(page, "Webhook URL").fill(`http://127.0.0.1:${(receiver.address() as AddressInfo).port}/`);
  await button(page, "Add").click();
  await letGo(page);
  await expect(rowWith(card(page, "Channels"), "on-call")).toContainText("Delivered");
  expect(received).toEqual([expect.stringContaining("alerts will be sent here")]);
  await button(page, "Remove on-call").click();
  await button(page.getByRole("dialog"), "Remove").click();
  await expect(page.getByText("Alerts are shown only here")).toBeVisible();
  receiver.close();

  await tab(page, "Open").click();
  await link(alert, "See the data flow").click();
  await button(page, `Enable ${shop.name}`).click();
  await expect(alert).toBeHidden();
  await page.goBack();
  await tab(page, "Cleared").click();
  await expect(alert).toContainText("cleared");
  await tab(page, "Thresholds").click();
  await button(page, `Reset Left stopped, for ${shop.name}`).click();
  await expect(rowWith(page, shop.name)).toHaveCount(0);
  expectNoLoads();
});
