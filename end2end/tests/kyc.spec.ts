// The KYC area, whose pages have no script.
import { area, button, card, createUser, expect, field, hydrated, link, notice, open, rowWith, tab, test } from "../support/fixtures";
import { publishQuestion } from "../support/kyc";
import { expectSound } from "../support/soundness";
import { MARKUP } from "../support/tour";

test("take a customer through due diligence, a change of regulations and a review", { tag: "@base-path" }, async ({ page, ownServer }) => {
  test.slow();
  const backroom = ownServer(["--app", "kyc"]);
  const check = async () => {
    await expect(page.locator("img, [onerror]")).toHaveCount(0);
    await expectSound(page);
    await page.setViewportSize({ width: 1280, height: 800 });
  };
  await backroom.start();
  await createUser(page, backroom.invite("operator"));
  await hydrated(page);
  await area(page, "KYC").click();
  await tab(page, "Countries").click();
  await field(page, "Code").fill("xa");
  await field(page, "Name").fill(MARKUP);
  await button(page, "Save country").click();
  await expect(notice(page)).toContainText("Saved XA.");
  await check();

  await tab(page, "Customers").click();
  for (const [label, value] of Object.entries({ Id: "C1", Name: MARKUP, Country: "XA" })) await field(page, label).fill(value);
  await button(page, "Save customer").click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(MARKUP);
  await button(page, "Start due diligence").click();
  await expect(card(page, "Waiting for")).toContainText("Answer the questionnaire");
  await link(page, "Questionnaire").click();
  const questionnaire = page.url();
  await field(page, "What is the customer's address?").fill(MARKUP);
  await button(page, "Send for review").click();
  await expect(notice(page)).toContainText("2 questions left");
  await expect(field(page, "What is the customer's address?")).toHaveValue(MARKUP);
  await check();
  for (const box of (await page.getByRole("textbox").all()).slice(1)) await box.fill("Δείγμα");
  await button(page, "Send for review").click();
  await button(page, "Send for approval").click();

  await area(page, "KYC").click();
  await check();
  await tab(page, "Regulations").click();
  await check();
  backroom.run(["setting", "set", "RegulatoryImportInProgress", "true"]);
  await publishQuestion(page, MARKUP);
  await expect(page.getByText("1 of 1 case behind.")).toBeVisible();
  backroom.run(["setting", "reset", "RegulatoryImportInProgress"]);
  backroom.run(["job-scheduler", "override", "KYCWatchDog", 'schedule={"every": "1s"}']);
  await expect(page.getByText("Every case in flight is on the latest regulations.")).toBeVisible();
  await check();

  await page.goto(questionnaire);
  await field(page, MARKUP).fill("Here");
  await button(page, "Send for review").click();
  await button(page, "Send for approval").click();
  await field(page, "Attach a PDF of what is approved").check();
  await check();
  await button(page, "Approve").click();
  await expect(card(page, "Due diligence")).toContainText("Resolved-Completed");
  await expect.poll(() => backroom.sql("select count(*) from kyc.fsf_changetracker")).toBe("4");
  await link(page, MARKUP).click();
  await expect(rowWith(card(page, "Change history"), "added")).toHaveCount(4);
  await check();
  const download = page.waitForEvent("download");
  await link(page, /^Download Due diligence/).click();
  expect((await download).suggestedFilename()).toBe("Due diligence DD-1.pdf");

  await area(page, "KYC").click();
  await tab(page, "Countries").click();
  await field(page, `Risk of ${MARKUP}`).selectOption("high");
  await button(page, `Save ${MARKUP}`).click();
  await open(page, `${backroom.url}/cases`);
  await expect(rowWith(page, "customer-review")).toContainText("Assess");
});
