// Whether a page passes axe and fits, light and wide, and dark and narrow.
import AxeBuilder from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

export async function expectSound(page: Page): Promise<void> {
  await page.locator("details.fold, details.event").evaluateAll((all) => all.slice(0, 3).forEach((fold) => fold.setAttribute("open", "")));
  for (const [colorScheme, width] of [["light", 1280], ["dark", 390]] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    const where = `${page.url()}, ${colorScheme} at ${width} px`;
    // There are no frames, so axe needs no second page to gather its results in.
    const { violations } = await new AxeBuilder({ page }).setLegacyMode().options({ resultTypes: ["violations"] }).analyze();
    expect.soft(violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`), where).toEqual([]);
    expect.soft(await page.evaluate(() => document.documentElement.scrollWidth), where).toBe(width);
  }
}
