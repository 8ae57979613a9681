// Opens a report in Chromium as a reader would, and prints what was seen as JSON.
// Usage: check.cjs FILE [FOLDER FOR SCREENSHOTS]
const { execSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [file, screenshots] = process.argv.slice(2);
const QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];

async function useByKeyboard(page) {
  const text = (selector) => page.locator(selector).first().innerText();
  const tabTo = async (id) => {
    for (let presses = 0; presses < 30; presses++) {
      await page.keyboard.press("Tab");
      if (await page.evaluate((wanted) => document.activeElement.id === wanted, id)) return;
    }
    throw new Error(`the keyboard does not reach ${id}`);
  };
  const seen = {};
  await tabTo("budget");
  await page.keyboard.press("End");
  seen.budget = await text("#caught");
  await tabTo("next");
  await page.keyboard.press("Enter");
  seen.secondPage = await text("#count");
  await tabTo("search");
  const start = Date.now();
  await page.keyboard.type("script");
  seen.found = await text("#tests tbody");
  seen.millisecondsPerKey = (Date.now() - start) / 6;
  for (const key of ["Control+A", "Backspace", "Tab", "ArrowDown"]) await page.keyboard.press(key);
  seen.failing = await text("#count");
  return seen;
}

(async () => {
  const executablePath = execSync("command -v chromium").toString().trim();
  const browser = await chromium.launch({ executablePath, args: QUIET });
  const result = { errors: [], requests: [], backgrounds: [], overflows: [] };
  for (const [colorScheme, width] of [["light", 1100], ["dark", 360]]) {
    const page = await browser.newPage({ colorScheme, viewport: { width, height: 800 } });
    page.on("console", (message) => result.errors.push(message.text()));
    page.on("pageerror", (error) => result.errors.push(error.message));
    page.on("dialog", (dialog) => (result.errors.push("a dialog"), dialog.dismiss()));
    page.on("request", (request) => /^(file|data|blob):/.test(request.url()) || result.requests.push(request.url()));
    const start = Date.now();
    await page.goto(pathToFileURL(file).href);
    const hasTests = await page.locator("#tests").count();
    if (hasTests) await page.waitForSelector("#tests tbody tr");
    result.millisecondsToLoad = Date.now() - start;
    if (screenshots) await page.screenshot({ path: `${screenshots}/${colorScheme}.png`, fullPage: true });
    result.backgrounds.push(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
    result.overflows.push(await page.evaluate(() => document.documentElement.scrollWidth > innerWidth));
    result.text = await page.evaluate(() => document.querySelector("main").innerText);
    if (hasTests) result.keyboard = await useByKeyboard(page);
  }
  await browser.close();
  console.log(JSON.stringify(result));
})();
