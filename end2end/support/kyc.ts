// What the specs of the KYC application and of the demo share.
import type { Page } from "@playwright/test";
import { button, field } from "./fixtures";

/** On the page of regulations. */
export async function publishQuestion(page: Page, question: string): Promise<void> {
  for (const [label, value] of Object.entries({ Item: "tax", "KYC type": "Tax", Question: question, Reason: "A new rule" })) {
    await field(page, label).fill(value);
  }
  await button(page, "Publish").click();
}
