// Returns what is wrong with the open page: text that is cut off, or too faint to read.
const faults = [];
const page = document.documentElement;
document.querySelectorAll("details").forEach((details) => (details.open = true));
if (page.scrollWidth > arguments[0]) faults.push(`the page is ${page.scrollWidth} px wide`);

const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
function luminance(colour) {
  const linear = (x) => (x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4);
  const [r, g, b] = channels(colour).map((x) => linear(x / 255));
  return 0.2126 * r + 0.7152 * g + 0.0722 * b;
}
function background(element) {
  const colour = getComputedStyle(element).backgroundColor;
  return channels(colour)[3] === 0 ? background(element.parentElement) : colour;
}

const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
const range = document.createRange();
while (texts.nextNode()) {
  const text = texts.currentNode.data.trim();
  const element = texts.currentNode.parentElement;
  if (!text || !element.checkVisibility() || element.closest("[data-cut]")) continue;
  const shades = [getComputedStyle(element).color, background(element)].map(luminance);
  const contrast = (Math.max(...shades) + 0.05) / (Math.min(...shades) + 0.05);
  if (contrast < 4.5) faults.push(`a contrast of ${contrast}: ${text}`);
  range.selectNode(texts.currentNode);
  const box = range.getBoundingClientRect();
  const frame = element.closest("th, td, .card, figure, pre, body").getBoundingClientRect();
  if (box.left < frame.left - 1 || box.right > frame.right + 1) faults.push(`cut off: ${text}`);
}
for (const element of document.querySelectorAll("img, select, .scroll")) {
  if (element.getBoundingClientRect().right > arguments[0]) faults.push(`cut off: ${element.outerHTML}`);
}
for (const name of document.querySelectorAll("th.method")) {
  const region = name.closest(".scroll");
  const scrolls = region.scrollWidth > region.clientWidth;
  if (scrolls && name.offsetWidth > 0.45 * region.clientWidth) faults.push(`hides the figures: ${name.textContent}`);
}
return faults;
