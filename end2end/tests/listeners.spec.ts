// Listeners: creating and steering one, following an arrival, and mending what was set aside.
import { area, button, card, choose, download, expect, field, letGo, link, notice, open, row, rowWith, tab, test } from "../support/fixtures";

const PROCESSOR = `[activity.keep-row]\nsql = "insert into rows values ($1)"\n[queue_processor.Rows]\nactivity = "keep-row"`;

test.beforeEach(({ backroom }) => {
  backroom.sql("create table if not exists rows (payload jsonb)");
  backroom.apply(PROCESSOR);
});

test("create a listener, then test, stop, start, restart and trace it", { tag: "@base-path" }, async ({ administrator: page, backroom }) => {
  const expectNoLoads = await open(page, `${backroom.url}/overview`);
  await area(page, "Listeners").click();
  await link(page, "New listener").click();
  await link(page, "Email").click();
  await expect(field(page, "server")).toBeVisible();
  await link(page, "File").click();
  await field(page, "directory").fill("/not-allowed");
  await field(page, "Name").fill("Daily rows");
  await field(page, "queue_processor").fill("rows");
  await field(page, "settle").fill("100ms");
  await button(page, "Create").click();
  await expect(notice(page)).toContainText('Did you mean "Rows"?');
  await field(page, "queue_processor").fill("Rows");
  await button(page, "Create").click();
  await letGo(page);
  await expect(row(page, "Daily rows")).toContainText("this node does not allow the folder /not-allowed");

  await choose(row(page, "Daily rows"), "Edit");
  await field(page, "directory").fill(backroom.inbox("daily"));
  await button(page, "Save").click();
  await button(page, "Test connection Daily rows").click();
  await letGo(page);
  await expect(rowWith(card(page, "File listener"), "first")).toContainText(/Passed.*0 matching files/);

  await button(page, "Stop Daily rows").click();
  await expect(rowWith(card(page, "File listener"), "first")).toContainText("Off");
  backroom.drop("daily", "monday.csv", "n\n1\n2\n");
  await button(page, "Trace Daily rows").click();
  await expect(page.getByRole("heading", { name: /^Trace \d+/ })).toBeVisible();
  expect(backroom.sql("select count(*) from backroom.arrivals where title = 'monday.csv'")).toBe("0");
  await link(page, "Daily rows").click();
  await button(page, "Start Daily rows").click();
  await expect(row(page, "monday.csv")).toContainText("Taken");
  await button(page, "Restart Daily rows").click();
  await expect(notice(page)).toContainText('Restarted "Daily rows"');
  backroom.drop("daily", "tuesday.csv", "n\n3\n");
  await expect(row(page, "tuesday.csv")).toContainText("Taken");

  await area(page, "Trace").click();
  await link(rowWith(page, "Daily rows"), /^Trace/).click();
  await letGo(page);
  await page.locator(".event summary", { hasText: "monday.csv" }).click();
  await expect(page.locator(".event[open]")).toContainText(/Taken.*Check for duplicates.*Queueing of 2 records/);
  await link(page, "Open the arrival").click();
  await link(card(page, "Items"), /^Item/).last().click();
  await link(page, "monday.csv, line 3").click();
  await expect(card(page, "monday.csv")).toContainText("completed");
  expectNoLoads();
});

test("preview a file, and mend its bad records one at a time and all at once", async ({ operator: page, backroom }) => {
  const rule = `directory = '${backroom.inbox("prices")}'\nqueue_processor = "Rows"\nsettle = "100ms"\nfields.price.type = "decimal"`;
  backroom.apply(`[listener.Prices]\n${rule}`);
  const content = "sku;price\nA;1.5\nB;free\nC;n/a\nD;n/a\nE;gone\n";
  const expectNoLoads = await open(page, `${backroom.url}/listeners/Prices/preview`);
  await field(page, "Sample file").setInputFiles({ name: "prices.csv", mimeType: "text/csv", buffer: Buffer.from(`\ufeff${content}`, "utf16le") });
  await expect(page.getByText("1 record would be taken, and 4 set aside.")).toBeVisible();
  await expect(card(page, "First records")).toContainText('{"sku":"A","price":1.5}');

  backroom.drop("prices", "prices.csv", content);
  await tab(page, "Set aside").click();
  await letGo(page);
  await link(page, "prices.csv, line 3").click();
  expect((await download(page, "Download")).text).toContain("free");
  await field(page, "Text").fill("sku,price\nB,0");
  await button(page, "Save and retry").click();
  await link(page, "See the others").click();
  await page.getByText("Mend all by replacing text").click();
  await field(page, "Find").fill("n/a");
  await field(page, "Replace with").fill("0");
  await button(page, "Replace and retry").click();
  await expect(notice(page)).toContainText("Queued 2 items. 1 still cannot be taken");
  await button(page, "Remove all 1").click();
  await page.getByRole("dialog").getByRole("button", { name: "Remove all 1" }).click();
  await expect(page.getByText("Nothing is set aside")).toBeVisible();
  await expect.poll(() => backroom.sql("select string_agg(payload ->> 'sku', '' order by payload ->> 'sku') from rows where payload ? 'sku'")).toBe("ABCD");
  expectNoLoads();
});

test("an attachment is downloaded under its name, and never shown", async ({ operator: page, backroom }) => {
  backroom.apply(`[listener.Scans]\ndirectory = '${backroom.inbox("scans")}'\nqueue_processor = "Rows"\nsettle = "100ms"\nitem_for = "file"`);
  backroom.drop("scans", "Übersicht.html", "<script>alert(1)</script>");
  await open(page, `${backroom.url}/listeners/Scans`);
  await link(page, "Übersicht.html").click();
  expect(await download(page, "Download Übersicht.html")).toEqual({ name: "Übersicht.html", text: "<script>alert(1)</script>" });
  const reply = await page.request.get((await link(page, "Download Übersicht.html").getAttribute("href").then((path) => new URL(path ?? "", page.url()))).href);
  expect(reply.headers()).toMatchObject({ "content-type": "application/octet-stream", "x-content-type-options": "nosniff" });
});
