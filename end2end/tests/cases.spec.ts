// Cases: following one through its life, and mending one that is stuck.
import { area, button, callout, card, download, expect, field, letGo, link, notice, open, row, rowWith, search, tab, test } from "../support/fixtures";

const CLAIMS = `
[sla.swift]
goal = { after = "100ms", urgency = 10, notify = "assignee" }
deadline = { after = "1s", urgency = 25, reassign = { workbasket = "seniors" } }
[case_type.claim]
prefix = "CLM"
[[case_type.claim.stage]]
name = "Assess"
steps = [
  { assignment = "Value the loss", workbasket = "juniors", sla = "swift" },
  { name = "Cooling off", wait = { duration = "14d", may_cancel = true } },
]
[[case_type.claim.stage]]
name = "Decide"
steps = [{ approval = "Sign off", workbasket = "seniors", on_reject = { go_to = "Assess" } }]`;

test("follow a case through an escalation, a cancelled wait and an approval", { tag: "@base-path" }, async ({ operator: page, backroom }) => {
  backroom.apply(CLAIMS);
  const expectNoLoads = await open(page, `${backroom.url}/overview`);
  await area(page, "Cases").click();
  await link(page, "New case").click();
  await field(page, "Type").selectOption("claim");
  await field(page, "Data").fill('{"amount": 9007199254740993}');
  await button(page, "Create").click();
  const heading = page.getByRole("heading", { name: /^CLM-\d+$/ });
  const id = await heading.innerText();
  await letGo(page);
  await expect(rowWith(card(page, "Service levels"), "Value the loss")).toContainText("Late");
  await expect(card(page, "History")).toContainText(/to the workbasket seniors.*passed its deadline\. Urgency is 45.*passed its goal\. Urgency is 20/);

  await area(page, "Cases").click();
  await tab(page, "Service levels").click();
  await expect(rowWith(card(page, "Running clocks"), id)).toContainText("Late");
  await tab(page, "Work").click();
  await link(page, /^Workbasket seniors/).click();
  await expect(row(page, id)).toContainText(/Value the loss.*45/s);
  await button(page, "Get next work").click();
  await expect(callout(page, "Value the loss")).toContainText(/An assignment for User user-/);
  await button(page, "Complete Value the loss").click();
  await expect(callout(page, "Cooling off")).toContainText(/A wait, which ends in 1[34] d/);
  await button(page, "Cancel the wait Cooling off").click();

  await expect(page.getByRole("list", { name: "Stages" }).locator("[aria-current]")).toHaveText("Decide");
  await page.getByText("Add a note").click();
  await field(callout(page, "Sign off"), "Note").fill("Receipts seen");
  await button(page, "Approve Sign off").click();
  await expect(card(page, "Case")).toContainText("Resolved-Completed");
  await expect(card(page, "History")).toContainText(/Approved "Sign off".*Note: Receipts seen.*Cancelled "Cooling off"/);

  await area(page, "Cases").click();
  await search(page, "amount = 9007199254740993");
  await expect(row(page, id)).toContainText("Resolved-Completed");
  await tab(page, "Service levels").click();
  await expect(row(page, "swift").first()).toContainText(/1\s*0%\s*0%/);
  expectNoLoads();
});

test("mend a step that lacks its date, meet a stale edit, and attach a file", async ({ operator: page, backroom }) => {
  backroom.apply('[[case_type.renewal.stage]]\nname = "Wait"\nsteps = [{ name = "Until due", wait = { until_field = "due" } }]');
  const id = backroom.run(["case", "create", "renewal", '{"due": "soon"}']);
  const expectNoLoads = await open(page, `${backroom.url}/cases/${id}`);
  await expect(callout(page, "Until due")).toContainText('"soon" is not a date');
  await expect(card(page, "Items")).toContainText("Broken");
  await page.getByText("Edit data").click();
  await field(card(page, "Data"), "Data").fill('{"due": "2100-01-01"}');
  backroom.run(["case", "update", id, '{"other": 1}']);
  await button(page, "Save").click();
  await expect(notice(page)).toContainText("has changed since");

  await page.getByText("Edit data").click();
  await page.getByRole("heading", { name: id }).click();
  await expect(card(page, "Data").locator(".json")).toContainText("other");
  await page.getByText("Edit data").click();
  await field(card(page, "Data"), "Data").fill('{"due": "2100-01-01"}');
  await button(page, "Save").click();
  await letGo(page);
  await expect(callout(page, "Until due")).toContainText("A wait, which ends");

  await page.getByText("Attach a file").click();
  await field(page, "File").setInputFiles({ name: "terms.txt", mimeType: "text/plain", buffer: Buffer.from("é,x") });
  await expect(page.locator("input[name=base64]")).toBeAttached();
  await button(page, "Attach").click();
  expect(await download(page, "Download terms.txt")).toEqual({ name: "terms.txt", text: "é,x" });
  expectNoLoads();
});
