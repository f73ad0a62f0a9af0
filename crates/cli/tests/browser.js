// node browser.js FOLDER NAME...
// Opens each page in FOLDER, wide and narrow, light and dark. `hostile.html` must show each NAME.
"use strict";
const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const [folder, ...names] = process.argv.slice(2);
const VIEWS = [[1280, "light"], [1280, "dark"], [360, "light"]];

async function checkCharts(page, scheme) {
  for (const chart of await page.locator(".chart").all()) {
    const svg = chart.locator("svg:visible");
    assert.equal(await svg.count(), 1, "one drawing of each chart is shown");
    const label = await svg.locator("text").first().evaluate((text) => ({
      height: text.getBoundingClientRect().height,
      red: Number(getComputedStyle(text).fill.match(/\d+/)[0]),
    }));
    assert(label.height > 10 && label.height < 24, `labels are ${label.height} pixels high`);
    assert.equal(label.red > 128, scheme === "dark", "labels follow the theme");

    // Scrolling hides the tip, so let it end first.
    await chart.scrollIntoViewIfNeeded();
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
    const dots = svg.locator('[opacity="0.85"]');
    const box = await ((await dots.count()) ? dots.last() : svg).boundingBox();
    const [x, y] = [box.x + box.width / 2, box.y + box.height / 2];
    await page.mouse.move(x, y);
    assert.match(await page.locator("#tip:visible").textContent(), /\d/);
    if (await dots.count()) {
      const ring = await page.locator("#ring").boundingBox();
      const miss = Math.hypot(ring.x + ring.width / 2 - x, ring.y + ring.height / 2 - y);
      assert(miss < 3, `the tip is of a point ${miss} pixels from the dot`);
    }
  }
}

async function checkNames(page) {
  const text = await page.locator("body").textContent();
  for (const name of names) assert(text.includes(name.replace("\u2028", "\\u{2028}")), name);
  assert.match(await page.title(), /^<\/title><script>/);
  assert.equal(await page.locator("script").count(), 1);
  assert.equal(await page.locator("img, iframe, [onload], [onerror], [onpointermove]").count(), 0);
  await page.locator("#pauses .chart").focus();
  await page.keyboard.press("ArrowLeft");
  assert.match(await page.locator("#tip").textContent(), /\((<svg onload=a\(\)>|"\]\].*<b>)\)/);
}

(async () => {
  const executablePath = process.env.CHROMIUM ?? execSync("command -v chromium").toString().trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await (await browser.newContext({ offline: true })).newPage();
    page.setDefaultTimeout(120_000);
    const trouble = [];
    page.on("pageerror", (error) => trouble.push(error.message));
    page.on("console", (message) => trouble.push(message.text()));
    page.on("dialog", (dialog) => trouble.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => request.isNavigationRequest() || trouble.push(request.url()));

    for (const file of fs.readdirSync(folder).filter((name) => name.endsWith(".html"))) {
      for (const [width, colorScheme] of VIEWS) {
        const view = `${path.parse(file).name}-${width}-${colorScheme}`;
        console.log(view);
        await page.setViewportSize({ width, height: 900 });
        await page.emulateMedia({ colorScheme });
        await page.goto(pathToFileURL(path.resolve(folder, file)).href);
        if (process.env.SCREENSHOTS) {
          await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${view}.png`), fullPage: true });
        }
        assert((await page.evaluate(() => document.documentElement.scrollWidth)) <= width, "it fits");
        assert(await page.locator("#verdict h2").isVisible());
        assert.equal((await page.locator(".chart").count()) === 0, file === "empty.html");
        await checkCharts(page, colorScheme);
        if (file === "hostile.html") await checkNames(page);
        assert.deepEqual(trouble, []);
      }
    }
  } finally {
    await browser.close();
  }
})();
